#pragma once

#include <algorithm>
#include <any>
#include <optional>
#include <string>
#include <vector>

#include "state/state.hpp"

namespace drover {

/// One value in a row of the table that `get` prints.
struct Cell {
  std::string_view column;
  std::string text;
  /// Shown only by `-o wide`.
  bool wide = false;
  /// For a custom column: its type, and a value that is not text.
  std::string_view type = "string";
  std::optional<json::value> value;
};
using Cells = std::vector<Cell>;

/// What a row is made from, besides its object.
struct RowContext {
  const State& state;
  Time now;
  /// What the kind's `tally` has worked out for many rows at once. Empty while the columns are only being named.
  const std::any& tallies;
};

/// Empty if `ends` is not set.
inline std::string time_left(Time ends, Time now) {
  return ends == Time() ? "" : format_age(std::max(ends - now, 0ms));
}

}  // namespace drover
