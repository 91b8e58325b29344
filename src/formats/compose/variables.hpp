#pragma once

#include <functional>

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover::compose {

/// Returns a variable's value, or nothing if it is unset.
using Lookup = std::function<std::optional<std::string>(const std::string& name)>;

/// Replaces `$NAME` and each form of `${NAME}`. The names that were unset, and had no default, are added to `unset`.
Result<std::string> interpolate(std::string_view text, const Lookup& lookup, Strings& unset);

enum class Quoting : std::uint8_t { as_in_a_shell, raw };

struct Dotenv {
  NameMap<std::string> values;
  /// The variables that were used but unset, each with its line number.
  std::vector<std::pair<std::size_t, std::string>> unset;
};
/// Parses an env file. A variable of `outer` wins over the file's earlier lines. An error's message starts with
/// `line:`.
Result<Dotenv> read_dotenv(std::string_view bytes, const Lookup& outer, Quoting quoting = Quoting::as_in_a_shell);

/// Splits a command into words as a shell would, but expands nothing.
Result<Strings> split_command(std::string_view line);

}  // namespace drover::compose
