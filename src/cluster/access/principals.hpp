#pragma once

#include "cluster/access/access.hpp"
#include "model/principal.hpp"

namespace drover {

/// Who the caller is, for work that the server is to go on with after the request.
Result<Principal> principal_of(const State& state, const Caller& caller);

/// The rights that the principal has now. It is an error if the User or the Token has gone.
Result<Caller> caller_for(const State& state, const Principal& principal, Time now);

}  // namespace drover
