#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "base/time.hpp"

namespace drover {

/// The flags of `drover run` that `sbatch` has too, as they were typed.
struct BatchFlags {
  std::optional<std::string> time;
  std::optional<std::string> array;
  std::optional<std::string> signal;
  bool waits_for_nodes = false;
};

/// Reads a duration such as `1h30m`, or one of Slurm's: `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. Slurm's `M` and `M:S` are
/// refused, since other programs take the same texts for seconds and for `H:M`.
Result<Duration> parse_time_limit(std::string_view text);

/// Writes the flags into a Job's spec. An error names the flag.
Result<> add_batch_fields(const BatchFlags& flags, json::object& spec);

}  // namespace drover
