#pragma once

#include "cluster/access/access.hpp"
#include "cluster/admission.hpp"

namespace drover {

/// The rules between objects, and on who wrote this one. Call it for each one that was admitted, once all of a change
/// are in. It may add warnings.
Result<> check_against_others(const State& state, const Caller& caller, Admitted& admitted);

/// All that follows admission for a change of one object: notes who made it, and checks the rules above and the
/// namespace's room in the store.
Result<> accept_change(Transaction& transaction, const Caller& caller, Admitted& admitted);

}  // namespace drover
