#include "cli/apply/diff.hpp"

#include "base/yaml.hpp"
#include "cli/apply/applied.hpp"
#include "cli/output.hpp"

namespace drover {
namespace {

Strings lines_of_value(const json::value& value) {
  if (value.is_null()) return {};
  const bool is_text = value.is_string() && Peek(value).text().find('\n') != std::string::npos;
  const std::string text = is_text ? Peek(value).text() : to_yaml(value);
  const std::vector<std::string_view> parts = split(text, '\n');
  return {parts.begin(), parts.end() - (text.ends_with('\n') ? 1 : 0)};
}

void print_changed_field(const json::object& field) {
  const std::string path = Peek(field)["field"].text();
  Strings before = lines_of_value(field.at("from"));
  Strings after = lines_of_value(field.at("to"));
  const auto is_scalar = [](const json::value& value) { return value.is_primitive(); };
  if (before.size() <= 1 && after.size() <= 1 && is_scalar(field.at("from")) && is_scalar(field.at("to"))) {
    for (const std::string& line : before) say(fmt::format("- {}: {}", path, line));
    for (const std::string& line : after) say(fmt::format("+ {}: {}", path, line));
    return;
  }
  // Of a long text, only the part between the first and the last line that differ is shown.
  if (before != after) {
    const auto [first_before, first_after] = std::ranges::mismatch(before, after);
    before.erase(before.begin(), first_before);
    after.erase(after.begin(), first_after);
    while (!before.empty() && !after.empty() && before.back() == after.back()) {
      before.pop_back();
      after.pop_back();
    }
  }
  say(fmt::format("  {}:", path));
  for (const std::string& line : before) say("-   " + line);
  for (const std::string& line : after) say("+   " + line);
}

bool is_about_same_object(Peek one, Peek other) {
  return title_in(one) == title_in(other) && one["namespace"].text() == other["namespace"].text();
}

std::string_view fate_of(Peek change) {
  if (change["created"].is_true()) return "would be created";
  if (change["rolls"].is_true()) return "would roll";
  return change["runsAgain"].is_true() ? "would run again" : "would change";
}

}  // namespace

bool print_differences(Peek reply) {
  std::vector<Peek> told;
  const auto tell = [&](Peek object, std::string_view fate) {
    if (std::ranges::any_of(told, [&](Peek one) { return is_about_same_object(one, object); })) return;
    told.push_back(object);
    say(fmt::format("{} {}", title_in(object), fate));
    for (const Peek field : object["fields"].items()) print_changed_field(field.members());
    for (const Peek moved : reply["images"].items()) {
      if (!is_about_same_object(moved, object)) continue;
      say(fmt::format("- image {}: {}", moved["image"].text(), moved["from"].text()));
      say(fmt::format("+ image {}: {}", moved["image"].text(), moved["to"].text()));
    }
  };
  for (const Peek change : reply["changes"].items()) tell(change, fate_of(change));
  for (const Peek result : reply["results"].items()) {
    if (result["outcome"].text() == "configured" &&
        std::ranges::any_of(reply["images"].items(), [&](Peek moved) { return is_about_same_object(moved, result); }))
      tell(result, "would change");
  }
  for (const Peek reader : reply["rollouts"].items()) tell(reader, "would roll, to get the new values");
  for (const Peek dependent : reply["restarts"].items()) tell(dependent, "would restart after what it depends on");
  for (const Peek member : reply["pruned"].items())
    tell(member, member["dataOn"].exists() ? "would leave its Stack, and keep its data" : "would be pruned");
  return !told.empty();
}

}  // namespace drover
