#include "formats/nanocl/templating.hpp"

#include "base/unicode.hpp"

namespace drover::nanocl {
namespace {

/// Two characters for private use, with an expression's number between them, stand for it while the file is parsed.
constexpr std::string_view opening = "\uE000";
constexpr std::string_view closing = "\uE001";

class Evaluator {
 public:
  Evaluator(ReaderEnvironment& environment, const NameMap<std::string>& arguments, const std::string& folder)
      : environment_(environment), arguments_(arguments), folder_(folder) {}

  Result<std::string> value_of(std::string_view expression) {
    rest_ = trim(expression);
    const std::string subject(trim(rest_.substr(0, rest_.find('|'))));
    TRY_LET(value, operand());
    while (rest_.starts_with('|')) {
      rest_ = trim(rest_.substr(1));
      TRY(filter(value));
    }
    if (!rest_.empty()) return fail(Code::invalid, "write ${{{{ VALUE }}}} or ${{{{ VALUE | FILTER }}}}");
    if (value) return *value;
    return subject.starts_with("Args.") ? fail(Code::invalid, "{} has no value; give one with --set {}=VALUE",
                                               printable(subject), printable(subject.substr(5)))
                                        : fail(Code::invalid, "{} is not set", printable(subject));
  }

 private:
  using Value = std::optional<std::string>;

  std::string take(std::size_t count) {
    std::string taken(trim(rest_.substr(0, count)));
    rest_ = trim(rest_.substr(std::min(count, rest_.size())));
    return taken;
  }

  Result<Value> operand() {
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      const std::size_t end = rest_.find(rest_[0], 1);
      if (end == rest_.npos) return fail(Code::invalid, "a quote is not closed");
      const std::string quoted = take(end + 1);
      return quoted.substr(1, quoted.size() - 2);
    }
    std::string name = take(rest_.find('|'));
    if (name.starts_with("Envs.")) return environment_.variable(name.substr(5));
    if (name.starts_with("Args."))
      return arguments_.contains(name.substr(5)) ? Value(arguments_.at(name.substr(5))) : std::nullopt;
    if (name == "StateRoot") return folder_;
    if (name == "Os" || name == "OsFamily") return name == "Os" ? "linux" : "unix";
    if (parse_integer(name) || is_among(name, "true false")) return name;
    return fail(Code::invalid, "{} is not known here; there are Args.NAME, Envs.NAME, StateRoot, Os and OsFamily",
                quote(name));
  }

  Result<> filter(Value& value) {
    const std::string name = take(rest_.find_first_of(":|"));
    if (name == "upcase" || name == "downcase") {
      if (value)
        std::ranges::transform(*value, value->begin(), [&](unsigned char letter) {
          return name == "upcase" ? std::toupper(letter) : std::tolower(letter);
        });
      return {};
    }
    if (!is_among(name, "default append prepend") || take(1) != ":")
      return fail(Code::invalid,
                  "the filter {} is not supported; there are default, append, prepend, upcase and downcase",
                  quote(name));
    TRY_LET(other, operand());
    if (name == "default") {
      if (value.value_or("").empty() || value == "false") value = other;
    } else if (value) {
      value = name == "append" ? *value + other.value_or("") : other.value_or("") + *value;
    }
    return {};
  }

  ReaderEnvironment& environment_;
  const NameMap<std::string>& arguments_;
  const std::string& folder_;
  std::string_view rest_;
};

/// Where the next expression starts, with its `$` if it has one.
std::size_t next_expression(std::string_view line) {
  for (std::size_t at = line.find("{{"); at != line.npos; at = line.find("{{", at + 2)) {
    if (at > 0 && line[at - 1] == '$') return at - 1;
    if (const std::string_view inside = trim(line.substr(at + 2, 32));
        inside.starts_with("Args.") || inside.starts_with("Envs."))
      return at;
  }
  return line.npos;
}

}  // namespace

bool is_statefile(std::string_view bytes) {
  const std::string text = with_plain_line_ends(decode_text(bytes).value_or(""));
  if (trim(text).starts_with('{')) return Peek(parse_json(text).value_or(nullptr))["ApiVersion"].exists();
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    return line.starts_with("ApiVersion:") || line.starts_with("\"ApiVersion\":");
  });
}

Result<Template> Template::parse(std::string_view bytes, const std::string& file) {
  const Result<std::string> decoded = decode_text(bytes);
  if (!decoded) return fail(Code::bad_request, "{}:{}", file, decoded.error().message);
  const std::string text = with_plain_line_ends(*decoded);
  Template made;
  std::string marked;
  for (std::size_t number = 0; std::string_view line : split(text, '\n')) {
    ++number;
    // Nanocl reads them in comments too.
    if (const std::size_t tag = line.find("{%"); tag != line.npos)
      return fail(Code::invalid, "{}:{}:{}: Liquid tags, {{% %}}, are not supported; write out what they make", file,
                  number, tag + 1);
    for (std::size_t start = next_expression(line); start != line.npos && line.find("}}", start) != line.npos;
         start = next_expression(line)) {
      const std::size_t inside = line.find("{{", start) + 2;
      const std::size_t end = line.find("}}", inside);
      marked += fmt::format("{}{}{}{}", line.substr(0, start), opening, made.expressions_.size(), closing);
      made.expressions_.emplace_back(line.substr(inside, end - inside));
      line.remove_prefix(end + 2);
    }
    marked.append(line).append("\n");
  }
  marked.pop_back();
  TRY_LET(documents, parse_yaml(marked, file));
  made.documents_ = std::move(documents);
  return made;
}

YamlNode::Ptr Template::filled(const YamlNode::Ptr& node, Conversion& conversion, const NameMap<std::string>& arguments,
                               const std::string& folder) const {
  const auto fill = [&](std::string_view text) {
    std::string whole;
    for (std::size_t start = text.find(opening); start != text.npos; start = text.find(opening)) {
      const std::size_t end = text.find(closing, start);
      const auto number = static_cast<std::size_t>(
          parse_integer(text.substr(start + opening.size(), end - start - opening.size())).value_or(-1));
      if (end == text.npos || number >= expressions_.size()) break;
      const Result<std::string> value =
          Evaluator(conversion.environment, arguments, folder).value_of(expressions_[number]);
      if (!value) Given(conversion.diagnostics, node, "").refuse(value.error().message);
      whole.append(text.substr(0, start)).append(value.value_or(""));
      text.remove_prefix(end + closing.size());
    }
    return whole.append(text);
  };
  const auto copy = std::make_shared<YamlNode>(*node);
  copy->text = fill(node->text);
  copy->plain = node->is_null() || (node->plain && !copy->is_null());
  for (YamlNode::Ptr& item : copy->items) item = filled(item, conversion, arguments, folder);
  for (YamlNode::Member& member : copy->members)
    member = {fill(member.key), member.position, filled(member.value, conversion, arguments, folder)};
  return copy;
}

}  // namespace drover::nanocl
