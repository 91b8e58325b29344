#include "model/directives.hpp"

#include <algorithm>

#include "model/hook_url.hpp"

namespace drover {
namespace {

Result<std::int64_t> number_in(std::string_view text, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> number = parse_integer(text);
  if (number && *number >= least && *number <= most) return *number;
  return fail(Code::invalid, "it must be a whole number from {} to {}", least, most);
}

/// A bare number is seconds, as it is to Docker.
Result<Duration> time_in(std::string_view text) {
  return parse_duration(parse_integer(text) ? fmt::format("{}s", text) : text);
}

template <class Choice>
Result<Choice> choice_in(std::string_view text) {
  const auto names = names_of(Choice{});
  if (const auto* found = std::ranges::find(names, text); found != names.end())
    return static_cast<Choice>(found - names.begin());
  return fail(Code::invalid, "it must be one of {}", join({names.begin(), names.end()}, ", "));
}

template <class T>
Result<bool> keep_in(std::optional<T>& slot, Result<T> value) {
  TRY(value);
  slot = std::move(*value);
  return true;
}

/// Whether the line is a rule.
Result<bool> read_rule(std::string_view line, Amendments& into) {
  const auto [word, rest] = cut(line, ':').value_or(std::pair("", ""));
  if (word == "applots" || line.starts_with("applots="))
    return keep_in(into.slots, number_in(line.substr(line.find_first_of(":=") + 1), 1, most_replicas));
  if (word != "constraint" && word != "affinity") return false;
  TRY_LET(rule, Rule::parse(rest));
  if (word == "affinity") {
    into.affinity.push_back(std::move(rule));
  } else {
    into.constraints.push_back(std::move(rule));
  }
  return true;
}

/// Whether the line is a setting.
Result<bool> read_setting(std::string_view line, Directives& into) {
  const auto [name, value] = cut(line, '=').value_or(std::pair("", ""));
  Amendments& terms = into.amendments;
  if (name == "replica") return keep_in(into.replicas, number_in(value, 1, most_replicas));
  if (name == "TASK_TYPE") return keep_in(into.task_type, choice_in<TaskType>(value));
  if (name == "PRIORITY") return keep_in(terms.priority, number_in(value, 0, worst_priority));
  if (name == "MIN_NUMBER") return keep_in(terms.floor, number_in(value, 0, most_replicas));
  if (name == "ON_SEIZE") return keep_in(terms.on_seize, choice_in<OnSeize>(value));
  if (name == "WAIT_TIME") return keep_in(terms.stop_wait, time_in(value));
  if (name == "STOP_TIMEOUT") return keep_in(terms.stop_timeout, time_in(value));
  if (name == "TIMESLICE") {
    if (time_in(value) == 0ms) return fail(Code::invalid, "it must be longer than nothing");
    return keep_in(terms.time_slice, time_in(value));
  }
  if (name != "STOP_HOOK") return false;
  if (!value.empty()) TRY(HookUrl::parse(value));
  terms.stop_hook = value;
  return true;
}

}  // namespace

Result<Directives> Directives::parse(const Strings& lines) {
  Directives read;
  for (const std::string& line : lines) {
    const Result<bool> is_rule = read_rule(line, read.amendments);
    const Result<bool> is_ours = is_rule == false ? read_setting(line, read) : is_rule;
    if (!is_ours) return fail(Code::invalid, "-e {}: {}", quote(line), is_ours.error().message);
    if (!*is_rule) read.without_rules.push_back(line);
    if (!*is_ours) read.variables.push_back(line);
  }
  return read;
}

}  // namespace drover
