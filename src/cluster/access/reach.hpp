#pragma once

#include "cluster/access/access.hpp"

// The parts from which the kinds make their `authorize_reach`: whether an object would let a project reach a host.

namespace drover {

/// The faults, if there are any, as a `forbidden` error.
Result<> forbid_if_any(const ValidationErrors& faults);

/// For the template in a Workload's or a Job's spec.
Result<> check_template_reach(const State& state, const Object& object, const Template& pod);
/// Refuses `action` if the Revision's containers have more privileges than the namespace's Quota allows a project.
Result<> check_revision_reach(const State& state, const Caller& caller, const RevisionView& view,
                              std::string_view action);
/// Refuses to write a Secret or a ConfigMap that such containers read.
Result<> check_readers_reach(const State& state, const Caller& caller, const Object& input);

}  // namespace drover
