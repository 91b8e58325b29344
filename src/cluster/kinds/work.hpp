#pragma once

#include "state/state.hpp"

// The checks that Workloads and Jobs share.

namespace drover {

/// Tells what the author of a template that says nothing of CPU or memory would not expect of the namespace's Quota.
void warn_of_charges(const State& state, const std::string& ns, const Template& pod, ValidationErrors& faults);
/// Refuses Volumes that would have to be on one node, and cannot.
void check_volume_group(const State& state, const std::string& ns, const Needs& needs, ValidationErrors& faults);
/// Refuses a `dependsOn` that could never be met.
void check_dependencies(const State& state, const Object& object, ValidationErrors& faults);

}  // namespace drover
