#include "cli/grammar/completion.hpp"

namespace drover {
namespace {

Strings operands_of(const CLI::App& command) {
  Strings found;
  for (const CLI::App* inner : command.get_subcommands({})) found.push_back(inner->get_name());
  for (const CLI::Option* operand : command.get_options()) {
    if (operand->get_positional()) std::ranges::copy(choices_of(*operand), std::back_inserter(found));
  }
  if (!is_among(command.get_name(), "get describe delete label") || command.get_parent()->get_parent() != nullptr)
    return found;
  const Kinds kinds;
  for (const Kind* kind : kinds.served()) found.push_back(kind->plural);
  return found;
}

}  // namespace

Strings choices_of(const CLI::Option& flag) {
  // CLI11 tells them only as "TEXT:{a,b}".
  const std::string type = flag.get_type_name();
  const auto halves = cut(type, '{');
  const auto choices = halves ? split(split(halves->second, '}').front(), ',') : std::vector<std::string_view>();
  return {choices.begin(), choices.end()};
}

Strings spellings_of(const CLI::Option& flag) {
  Strings all;
  for (const std::string& letter : flag.get_snames()) all.push_back("-" + letter);
  for (const std::string& word : flag.get_lnames()) all.push_back("--" + word);
  return all;
}

int print_completions(const CLI::App& app, std::span<const std::string> words) {
  if (words.empty()) return exit_code::bad_input;
  const CLI::App* command = &app;
  const CLI::Option* awaiting_value = nullptr;
  bool has_operand = false;
  for (const std::string& word : words.first(words.size() - 1)) {
    if (std::exchange(awaiting_value, nullptr) != nullptr) continue;
    const auto inner = command->get_subcommands([&](const CLI::App* one) { return one->get_name() == word; });
    if (word.starts_with('-')) {
      const CLI::Option* flag = command->get_option_no_throw(word);
      if (flag != nullptr && flag->get_items_expected_min() > 0) awaiting_value = flag;
    } else if (inner.empty()) {
      has_operand = true;
    } else {
      command = inner.front();
    }
  }
  Strings candidates;
  if (awaiting_value != nullptr) {
    candidates = choices_of(*awaiting_value);
  } else if (words.back().starts_with('-')) {
    for (const CLI::Option* flag : command->get_options())
      std::ranges::copy(spellings_of(*flag), std::back_inserter(candidates));
  } else if (!has_operand) {
    candidates = operands_of(*command);
  }
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(words.back())) say(candidate);
  }
  return exit_code::done;
}

}  // namespace drover
