#include "cli/catalog/answers.hpp"

#include <iostream>

#include "cli/apply/sources.hpp"
#include "cli/output.hpp"
#include "io/terminal.hpp"

namespace drover {
namespace {

/// Flattens a values file into `answers`. A nested mapping holds a dependency's answers.
void take_values(const Given& given, const std::string& prefix, NameMap<std::string>& answers) {
  for (const auto& [name, value] : given.members()) {
    if (value.is_mapping()) {
      take_values(value, prefix + name + ".", answers);
    } else if (value) {
      answers[prefix + name] = value.text();
    } else {
      value.refuse("it has no value; for an empty one, write \"\"");
    }
  }
}

Result<std::string> ask_for_line(const std::string& prompt) {
  print_to_stderr(printable(prompt));
  std::string line;
  if (!std::getline(std::cin, line)) return fail(Code::bad_request, "there was no answer, so nothing was changed");
  return line;
}

/// Asks one question. Returns nothing if the user keeps the present value.
Result<std::optional<std::string>> ask_for(Peek question) {
  const auto listed = [&](std::string_view field, std::string_view lead) {
    Strings all;
    for (const Peek one : question[field].items()) all.push_back(one.text());
    if (!all.empty()) say_to_stderr(fmt::format("  {} {}", lead, join_some(all, 20)));
  };
  const std::string name = question["name"].text();
  if (question["description"].exists()) say_to_stderr("# " + question["description"].text());
  listed("choices", "One of:");
  listed("existing", "There are:");
  const bool is_password = question["type"].text() == "password";
  const std::string usual = is_password ? (question["required"].is_true() ? "" : "generated or kept")
                                        : question[question["problem"].exists() ? "default" : "value"].text();
  const std::string prompt = fmt::format("{}{}{}: ", name, question["type"].text() == "boolean" ? " (yes or no)" : "",
                                         usual.empty() ? "" : " [" + usual + "]");
  TRY_LET(line, is_password ? ask_in_secret(printable(prompt)) : ask_for_line(prompt));
  return line.empty() ? std::nullopt : std::optional(line);
}

}  // namespace

Result<catalog::Order> order_from(const InstallOptions& options) {
  catalog::Order order{options.entry, {}, options.unset, options.with, options.without, options.pull_secret};
  if (!options.auto_upgrade.versions.empty()) order.auto_upgrade = options.auto_upgrade;
  order.ends_auto_upgrade = options.ends_auto_upgrade;
  LocalEnvironment machine(nullptr);
  Diagnostics diagnostics;
  for (const std::string& file : options.value_files) {
    const auto documents =
        machine.read(file, largest_yaml_file).and_then([&](const std::string& text) { return parse_yaml(text, file); });
    if (!documents) return fail(Code::bad_request, "{}", documents.error().message);
    for (const YamlNode::Ptr& document : *documents)
      take_values(Given(diagnostics, document, "values"), "", order.answers);
  }
  TRY(diagnostics.result());
  TRY(take_settings(options.settings, order.answers));
  return order;
}

Result<bool> ask_yes_or_no(const std::string& question, bool usual) {
  while (true) {
    TRY_LET(line, ask_for_line(fmt::format("{} [{}] ", question, usual ? "Y/n" : "y/N")));
    if (const std::optional<bool> truth = trim(line).empty() ? usual : truth_of(trim(line))) return *truth;
  }
}

Task<Result<>> ask_questions(Client& client, std::string path, catalog::Order& order, PromptMode prompt_mode) {
  std::set<std::string> asked(order.with.begin(), order.with.end());
  for (const auto& [name, answer] : order.answers) asked.insert(name);
  // Each answer may bring further questions, or take some away.
  while (true) {
    CO_TRY_LET(reply,
               co_await client.send("POST", path, parse_json_object(encode(order)).value(), {{"questions", "true"}}));
    const std::vector<Peek> optional = Peek(reply)["optional"].items();
    const auto open = std::ranges::find_if(optional, [&](Peek one) { return !asked.contains(one.text()); });
    if (open != optional.end() && prompt_mode == PromptMode::everything && !order.entry.empty()) {
      asked.insert(open->text());
      CO_TRY_LET(is_wanted, ask_yes_or_no(fmt::format("With {}?", open->text()), false));
      if (is_wanted) order.with.push_back(open->text());
      continue;
    }
    const std::vector<Peek> questions = Peek(reply)["questions"].items();
    const auto next = std::ranges::find_if(questions, [&](Peek one) {
      return one["problem"].exists() || (prompt_mode == PromptMode::everything && !asked.contains(one["name"].text()) &&
                                         !(one["once"].is_true() && order.entry.empty()));
    });
    if (next == questions.end()) co_return {};
    const std::string name = (*next)["name"].text();
    if (!asked.insert(name).second) say_to_stderr(fmt::format("{}: {}", name, (*next)["problem"].text()));
    order.answers.erase(name);
    CO_TRY_LET(answer, ask_for(*next));
    if (answer) order.answers[name] = *answer;
  }
}

}  // namespace drover
