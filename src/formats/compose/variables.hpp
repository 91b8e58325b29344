#pragma once

#include <functional>

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover::compose {

/// Nothing for one that is unset.
using Lookup = std::function<std::optional<std::string>(const std::string& name)>;

/// Replaces `$NAME` and each form of `${NAME}`. The names that were unset, and had no default, are added to `unset`.
Result<std::string> interpolate(std::string_view text, const Lookup& lookup, Strings& unset);

enum class Quoting : std::uint8_t { as_in_a_shell, raw };

struct Dotenv {
  NameMap<std::string> values;
  /// Each with its line.
  std::vector<std::pair<std::size_t, std::string>> unset;
};
/// What `outer` has comes before the file's own earlier lines. An error's message starts with `line:`.
Result<Dotenv> read_dotenv(std::string_view bytes, const Lookup& outer, Quoting quoting = Quoting::as_in_a_shell);

/// Into words, as a shell would, but with nothing expanded.
Result<Strings> split_command(std::string_view line);

}  // namespace drover::compose
