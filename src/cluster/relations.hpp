#pragma once

#include "cluster/access.hpp"
#include "cluster/admission.hpp"

namespace drover {

/// The rules between objects, and on who wrote this one. Call it for each one that was admitted, once all of a change
/// are in. It may add warnings.
Result<> check_against_others(const State& state, const Caller& caller, Admitted& admitted);

}  // namespace drover
