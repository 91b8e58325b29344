#pragma once

#include "cluster/access/access.hpp"
#include "cluster/transaction.hpp"
#include "model/scale_request.hpp"

namespace drover {

/// Checks every item of a request that was just made, and takes its first turn. After an error, do not commit.
Result<> begin_scale(Transaction& transaction, const ScaleRequest& request, const Caller& caller);

/// Takes the turns that are due, and deletes a request that ended long ago. Gives when to look again.
std::optional<Time> advance_scale(Transaction& transaction, const ScaleRequest& request);

/// For a dry run: takes all its turns, as if every replica started and stopped at once.
void rehearse_scale(Transaction& transaction, const ScaleRequest& request);

}  // namespace drover
