#pragma once

#include "state/state.hpp"

namespace drover {

/// The first of some dependencies that is not met.
struct UnmetDependency {
  /// "It waits for workload/db to be ready."
  std::string words;
  /// The wait will not end by itself.
  bool is_stuck = false;
};
std::optional<UnmetDependency> first_unmet_among(const State& state, std::string_view ns,
                                                 const std::vector<Dependency>& dependencies);

/// Whether a Workload or a Job is the work of a Stack that is stopped.
bool is_stopped(const State& state, const Object& object);
/// Whether a stopped workload that depends on it still has replicas, which are to go first.
bool is_still_needed(const State& state, const Workload& workload);

/// Null unless the object is a Workload or a Job.
const std::vector<Dependency>* dependencies_of(const Object& object);
/// Null if there is no such thing.
ObjectPtr target_of(const State& state, std::string_view ns, const Dependency& dependency);

}  // namespace drover
