#pragma once

#include "model/fields.hpp"

namespace drover {

enum class DependencyCondition : std::uint8_t { ready, started, succeeded };
constexpr std::array<std::string_view, 3> names_of(DependencyCondition /*unused*/) {
  return {"ready", "started", "succeeded"};
}

/// Something in the same namespace that must have come so far before new replicas start.
struct Dependency {
  std::string name;
  DependencyCondition condition = DependencyCondition::ready;
  bool restarts = false;

  bool is_on_job() const { return condition == DependencyCondition::succeeded; }
  /// `job/NAME` or `workload/NAME`.
  std::string title() const;
  static void describe(Fields<Dependency>& fields);
};

}  // namespace drover
