#pragma once

#include "cluster/access/access.hpp"

namespace drover {

/// The Job that the object is, or was made for. Null if there is none.
const Job* job_behind(const State& state, const Object& object);

/// Decides who may change or enter somebody's work: its user, a lead of its namespace, or an admin. A Job is its
/// user's, and so is a template that runs under their uid. What is made from either goes with it. Any other object
/// passes. `check_may_change` and `check_reach` both ask this, so a route that calls one of those need not.
Result<> check_ownership(const State& state, const Caller& caller, const Object& object);

/// Also for all that would be deleted with the object: its dependents, and a Stack's members.
Result<> check_ownership_of_all(const State& state, const Caller& caller, const Object& object);

}  // namespace drover
