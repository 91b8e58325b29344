#pragma once

#include "cluster/access/access.hpp"
#include "cluster/transaction.hpp"

namespace drover::catalog {

// What a Stack was before an upgrade: its answers, its passwords and its copies of the entries. It is kept in a Pin, so
// a new leader can go back too.

void keep_way_back(Transaction& transaction, const Stack& stack);
void forget_way_back(Transaction& transaction, const Stack& stack);

/// Makes the whole Stack what it was then, version included. Its data stays as it is. After an error, do not commit.
Result<> take_way_back(Transaction& transaction, const Stack& stack, const Caller& caller);

}  // namespace drover::catalog
