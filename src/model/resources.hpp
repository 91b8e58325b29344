#pragma once

#include <cstdint>

#include "model/fields.hpp"

namespace drover {

/// Amounts of what a node has and a replica takes.
struct Resources {
  std::int64_t cpu_millis = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t replicas = 0;

  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other);
  friend Resources operator+(Resources one, const Resources& other) { return one += other; }
  friend Resources operator-(Resources one, const Resources& other) { return one -= other; }
  bool operator==(const Resources&) const = default;

  /// The larger of each amount.
  static Resources most_of(const Resources& one, const Resources& other);
  /// From the keys `cpu`, `memory` and `replicas`.
  static Resources of(const NameMap<Quantity>& amounts);
  NameMap<Quantity> amounts() const;
};

}  // namespace drover
