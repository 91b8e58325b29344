#pragma once

#include "state/state.hpp"

namespace drover {

/// The member of a Stack that the workload runs for: the workload itself, or its Job. Null if it is in no Stack.
const Object* stack_member_behind(const State& state, const Workload& workload);

/// On a stopped Stack whose stop also holds for what its members own. A stop by an earlier release left that running,
/// and an upgrade must not stop it.
inline constexpr const char* stops_owned_annotation = "drover.dev/stops-owned";

/// The Workloads and Jobs that a Stack runs: those among its members, and those that are made for its members, as for
/// an OAM application and its claims.
std::vector<const Object*> work_of(const State& state, const Stack& stack);

/// The stopped Stack that a Workload or a Job is the work of, or null.
const Stack* stopped_stack_of(const State& state, const Object& work);

}  // namespace drover
