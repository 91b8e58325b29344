#pragma once

#include "cluster/access/access.hpp"
#include "cluster/transaction.hpp"

namespace drover {

/// Fails once the caller's Token has ended, or its User has lost a right that `caller` still shows.
Result<> check_rights_stand(const State& state, const Caller& caller, Time now);

/// Takes a namespace that is going from its users, so that a later one of the same name is not open to them.
void drop_namespace_from_users(Transaction& transaction, std::string_view ns);

}  // namespace drover
