#include "api/docker/filters.hpp"

#include <algorithm>

namespace drover::docker {
namespace {

bool is_among(std::string_view key, std::string_view keys) { return std::ranges::count(split(keys, ' '), key) > 0; }

/// A duration before now, seconds since 1970, a date, or a time. One with no zone is in UTC.
Result<Time> time_of_until(const Strings& values, Time now) {
  if (values.size() > 1) return fail(Code::bad_request, "more than one until filter specified");
  const std::string& text = values.front();
  constexpr std::int64_t year_9999 = 253'370'764'800;
  if (const Result<Duration> length = parse_duration(text); length && text != "0") return now - *length;
  if (const auto seconds = parse_integer(split(text, '.').front());
      seconds && *seconds < year_9999 && text.find_first_not_of("0123456789.") == std::string::npos)
    return Time(std::chrono::seconds(*seconds));
  for (const char* rest : {"", "Z", ":00Z", "T00:00:00Z"}) {
    if (const Result<Time> time = parse_time(text + rest)) return *time;
  }
  return fail(Code::bad_request, "the filter until takes a duration such as 24h, a date or a time, not {}",
              quote(text));
}

}  // namespace

Result<Filters> Filters::of(const Call& call, std::string_view keys) {
  const std::string text = call.request.query.get("filters");
  TRY_LET(given, text.empty() ? json::object() : parse_json_object(text));
  Filters filters;
  for (const auto& member : given) {
    if (!is_among(member.key(), keys)) return fail(Code::bad_request, "invalid filter '{}'", printable(member.key()));
    Strings values;
    for (const Peek value : Peek(member.value()).items()) values.push_back(value.text());
    for (const auto& value : Peek(member.value()).members()) values.emplace_back(value.key());
    for (const std::string& value : is_among(member.key(), "name id") ? values : Strings()) {
      const Result<Rule> pattern = Rule::parse(fmt::format("{}==/{}/", std::string_view(member.key()), value));
      if (!pattern) return fail(Code::bad_request, "{}", pattern.error().message);
      filters.patterns_[member.key()].push_back(*pattern);
    }
    if (!values.empty()) filters.values_[member.key()] = std::move(values);
  }
  if (filters.has("until")) {
    TRY_LET(until, time_of_until(filters.at("until"), call.cluster.loop().now()));
    filters.until_ = until;
  }
  return filters;
}

Result<bool> Filters::flag(std::string_view key, bool usual) const {
  if (!has(key)) return usual;
  if (at(key).size() > 1 || !is_among(at(key).front(), "true 1 false 0"))
    return fail(Code::bad_request, "invalid filter '{}=[{}]'", key, printable(join(at(key), " ")));
  return is_among(at(key).front(), "true 1");
}

const Strings& Filters::at(std::string_view key) const {
  static const Strings none;
  const Strings* found = lookup(values_, key);
  return found == nullptr ? none : *found;
}

Pairs Filters::query_without(std::string_view keys) const {
  json::object rest;
  for (const auto& [key, values] : values_) {
    if (!is_among(key, keys)) rest[key] = string_list(values);
  }
  return {{"filters", to_json(rest)}};
}

bool Filters::has_any_but(std::string_view keys) const {
  return std::ranges::any_of(values_, [keys](const auto& entry) { return !is_among(entry.first, keys); });
}

bool Filters::passes_exactly(std::string_view key, std::string_view value) const {
  return !has(key) || std::ranges::count(at(key), value) > 0;
}

bool Filters::passes_pattern(std::string_view key, std::string_view value) const {
  const std::vector<Rule>* patterns = lookup(patterns_, key);
  return patterns == nullptr ||
         std::ranges::any_of(*patterns, [value](const Rule& pattern) { return pattern.matches(value); });
}

bool Filters::passes_labels(const Labels& labels) const {
  const auto is_there = [&](const std::string& wanted) {
    const auto halves = cut(wanted, '=');
    const std::string* value = lookup(labels, halves ? halves->first : wanted);
    return value != nullptr && (!halves || *value == halves->second);
  };
  return std::ranges::all_of(at("label"), is_there) && std::ranges::none_of(at("label!"), is_there);
}

}  // namespace drover::docker
