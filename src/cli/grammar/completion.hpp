#pragma once

#include <span>

#include "cli/grammar/grammar.hpp"

namespace drover {

/// The hidden command that the shells' completion scripts run.
inline constexpr std::string_view completer = "__complete";

/// Prints what the last of `words` could become, one on a line. With none, the shell offers files.
int print_completions(const CLI::App& app, std::span<const std::string> words);

/// The values that a flag is limited to, if it is.
Strings choices_of(const CLI::Option& flag);
/// The flag's names with their dashes, the short ones first.
Strings spellings_of(const CLI::Option& flag);

}  // namespace drover
