#pragma once

#include <span>

#include "cli/grammar.hpp"

namespace drover {

/// The command through which the shells' scripts ask.
inline constexpr std::string_view completer = "__complete";

/// Prints what the last of `words` could become, one on a line. With none, the shell offers files.
int print_completions(const CLI::App& app, std::span<const std::string> words);

/// The values that a flag is limited to, if it is.
Strings choices_of(const CLI::Option& flag);
/// With their dashes, the short ones first.
Strings spellings_of(const CLI::Option& flag);

}  // namespace drover
