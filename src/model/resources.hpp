#pragma once

#include "base/quantity.hpp"
#include "base/text.hpp"
#include "model/faults.hpp"

namespace drover {

inline constexpr std::string_view gpu_resource = "gpu";
/// GPUs are counted in thousandths, since small jobs can share one.
inline constexpr std::int64_t whole_gpu = 1000;

/// By the name of the resource: `cpu`, `memory`, `replicas`, or one that is counted in whole units.
using Amounts = NameMap<Quantity>;

/// Amounts of what a node has and a replica takes.
struct Resources {
  std::int64_t cpu_millis = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t replicas = 0;
  /// The other resources, such as `gpu`. No entry is 0.
  NameMap<std::int64_t> counted;

  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other);
  friend Resources operator+(Resources one, const Resources& other) { return one += other; }
  friend Resources operator-(Resources one, const Resources& other) { return one -= other; }
  bool operator==(const Resources&) const = default;

  /// The amount of one resource: in thousandths for `cpu` and `gpu`, and otherwise in whole units.
  std::int64_t operator[](std::string_view name) const;

  /// The larger of each amount.
  static Resources most_of(const Resources& one, const Resources& other);

  static Resources of(const Amounts& amounts);
  Amounts amounts() const;
};

/// An amount in the units of `Resources::operator[]`, as a person would write it.
Quantity quantity_of(std::string_view resource, std::int64_t amount);

void check_amounts(const Amounts& amounts, ValidationErrors& faults);

}  // namespace drover
