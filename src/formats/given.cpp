#include "formats/given.hpp"

#include <algorithm>

namespace drover {

Given::Given(Diagnostics& diagnostics, YamlNode::Ptr node, std::string path)
    : diagnostics_(&diagnostics), node_(std::move(node)), position_(node_->position), path_(std::move(path)) {}

Given Given::child(YamlNode::Ptr node, Position position, std::string path) const {
  Given inner(*diagnostics_, std::move(node), std::move(path));
  inner.position_ = position;
  return inner;
}

bool Given::expect(bool matches, std::string_view what) const {
  if (*this && !matches) refuse(fmt::format("expected {}", what));
  return *this && matches;
}

bool Given::is_blank() const {
  if (!*this) return true;
  if (is_mapping()) return node_->members.empty();
  return is_list() ? node_->items.empty() : node_->text.empty() || lowercase(node_->text) == "false";
}

Given Given::operator[](std::string_view key) const {
  std::string path = path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
  if (expect(is_mapping(), "a mapping")) {
    diagnostics_->open(*this).asked.emplace(key);
    const auto found = std::ranges::find(node_->members, key, &YamlNode::Member::key);
    if (found != node_->members.end()) return child(found->value, found->position, std::move(path));
  }
  Given absent = child(node_, position_, std::move(path));
  absent.is_there_ = false;
  return absent;
}

Given::Members Given::members() const {
  Members all;
  if (!expect(is_mapping(), "a mapping")) return all;
  for (const YamlNode::Member& member : node_->members) {
    diagnostics_->open(*this).asked.insert(member.key);
    all.emplace_back(member.key,
                     child(member.value, member.position, fmt::format("{}.{}", path_, printable(member.key))));
  }
  return all;
}

std::vector<Given> Given::items() const {
  std::vector<Given> all;
  if (!expect(is_list(), "a list")) return all;
  for (const YamlNode::Ptr& item : node_->items)
    all.push_back(child(item, item->position, fmt::format("{}[{}]", path_, all.size())));
  return all;
}

std::vector<Given> Given::one_or_more() const { return *this && !is_list() ? std::vector{*this} : items(); }

std::string Given::text(std::string_view usual) const {
  return expect(!is_list() && !is_mapping(), "a single value") ? node_->text : std::string(usual);
}

Strings Given::texts() const {
  Strings all;
  for (const Given& item : one_or_more()) all.push_back(item.text());
  return all;
}

NameMap<std::string> Given::text_map() const {
  NameMap<std::string> all;
  for (const auto& [key, value] : members()) all[key] = value.text();
  return all;
}

std::optional<std::int64_t> Given::integer() const {
  std::string digits = text();
  std::erase(digits, '_');
  // Far beyond any use, and safe to multiply.
  constexpr std::int64_t largest = std::int64_t{1} << 48;
  const std::optional<std::int64_t> number = parse_integer(digits);
  return expect(number >= -largest && number <= largest, "a whole number") ? number : std::nullopt;
}

std::optional<std::int64_t> Given::mode() const {
  const std::string digits = text();
  const std::optional<std::int64_t> number =
      parse_integer(digits.substr(digits.starts_with("0o") ? 2 : 0), digits.starts_with('0') ? 8 : 10);
  return expect(number >= 0 && number <= 0777, "a file's mode, from 0 to 0777") ? number : std::nullopt;
}

std::optional<bool> Given::flag() const {
  const std::string word = lowercase(text());
  const bool is_yes = word == "true" || word == "yes" || word == "on" || word == "y";
  const bool is_no = word == "false" || word == "no" || word == "off" || word == "n";
  return expect(is_yes || is_no, "true or false") ? std::optional(is_yes) : std::nullopt;
}

std::optional<Duration> Given::duration() const {
  const Result<Duration> length = parse_duration(text());
  return expect(length.has_value(), "a duration such as 10s or 1m30s") ? std::optional(*length) : std::nullopt;
}

std::string Given::choice(std::string_view words) const {
  const std::vector<std::string_view> all = split(words, ' ');
  std::string word = text();
  if (word.empty() || std::ranges::count(all, word) > 0) return word;
  refuse(fmt::format("{} is not one of {}", quote(word), join({all.begin(), all.end()}, ", ")));
  return "";
}

json::value Given::json(Peek schema) const { return *this ? yaml_to_json(*node_, schema) : json::value(); }

void Given::refuse(std::string_view why) const {
  diagnostics_->refuse(fmt::format("{}: {}{}{}", place(), path_, path_.empty() ? "" : ": ", why));
}

void Given::warn(std::string_view consequence) const {
  diagnostics_->warn(place(), fmt::format("{}{}{}", path_, path_.empty() ? "" : ": ", consequence));
}

void Given::drop(std::string_view consequence) const {
  if (!is_blank()) diagnostics_->warn(place(), fmt::format("{} is left out: {}", path_, consequence));
}

void Given::forbid(std::string_view why) const {
  if (!is_blank()) refuse(why);
}

void Given::drop_each(std::string_view keys, std::string_view consequence) const {
  for (const std::string_view key : split(keys, ' ')) (*this)[key].drop(consequence);
}

void Given::pass_over(std::string_view keys) const {
  for (const std::string_view key : split(keys, ' ')) (void)(*this)[key];
}

const Given& Given::guarded() const {
  if (is_mapping()) diagnostics_->open(*this).is_guarded = true;
  return *this;
}

Diagnostics::Opened& Diagnostics::open(const Given& mapping) {
  const auto [entry, fresh] = opened_at_.emplace(mapping.node().get(), opened_.size());
  if (fresh) opened_.push_back({mapping});
  return opened_[entry->second];
}

void Diagnostics::refuse(std::string line) {
  if (said_.insert(line).second) errors_.push_back(std::move(line));
}

void Diagnostics::warn(std::string_view place, std::string_view message) {
  std::string line = fmt::format("{}: warning: {}", place, message);
  if (said_.insert(line).second) warnings_.push_back(std::move(line));
}

template <class Tell>
void Diagnostics::for_each_unread(Tell tell) {
  opened_at_.clear();
  for (const Opened& opened : std::exchange(opened_, {})) {
    const Given& mapping = opened.mapping;
    for (const YamlNode::Member& member : mapping.node()->members) {
      if (opened.asked.contains(member.key) || member.key.starts_with("x-")) continue;
      tell(opened, member.key,
           mapping.child(member.value, member.position, fmt::format("{}.{}", mapping.path_, member.key)));
    }
  }
}

void Diagnostics::report_unread() {
  for_each_unread([this](const Opened& opened, const std::string& key, const Given& value) {
    const std::string hint = suggestion(key, std::vector<std::string_view>(opened.asked.begin(), opened.asked.end()));
    const std::string& parent = opened.mapping.path_;
    const std::string words = fmt::format("unknown field {}{}{}", quote(key), parent.empty() ? "" : " in ", parent);
    if (hint.empty() && !opened.is_guarded) {
      warn(value.place(), words + "; it has no effect");
    } else {
      refuse(fmt::format("{}: {}{}", value.place(), words, hint));
    }
  });
}

void Diagnostics::report_unread(std::string_view consequence) {
  for_each_unread([&](const Opened& opened, const std::string& /*key*/, const Given& value) {
    if (opened.is_guarded) {
      value.forbid(consequence);
    } else {
      value.drop(consequence);
    }
  });
}

Result<> Diagnostics::result() const {
  if (errors_.empty()) return {};
  Error error{Code::invalid, errors_.front()};
  for (const std::string& line : errors_) error.causes.push_back({"", line});
  return Failure(std::move(error));
}

}  // namespace drover
