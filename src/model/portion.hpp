#pragma once

#include "model/type.hpp"

namespace drover {

/// A number of replicas, or a percentage of them.
struct CountOrPercent {
  std::int64_t number = 0;
  bool is_percent = false;

  std::int64_t at_least_of(std::int64_t whole) const { return is_percent ? (number * whole + 99) / 100 : number; }
  std::int64_t at_most_of(std::int64_t whole) const { return is_percent ? number * whole / 100 : number; }
  std::string text() const { return fmt::format("{}{}", number, is_percent ? "%" : ""); }
  bool operator==(const CountOrPercent&) const = default;
};
DROVER_DECLARE_TYPE(CountOrPercent);

}  // namespace drover
