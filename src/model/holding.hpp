#pragma once

#include "model/fields.hpp"

namespace drover {

/// The amounts that usage is counted in, as replicas hold them at one instant.
struct Holding {
  std::int64_t gpu_millis = 0;
  std::int64_t cpu_millis = 0;
  std::int64_t memory_mib = 0;
  std::int64_t replicas = 0;

  /// Adds `other` so many times. A negative number takes it away.
  void add(const Holding& other, std::int64_t times = 1);
  bool empty() const { return *this == Holding(); }
  bool operator==(const Holding&) const = default;

  static void describe(Fields<Holding>& fields);
};

}  // namespace drover
