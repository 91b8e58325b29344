#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Records that the Volume's copy on its node supersedes the one on `former_node`, if that is given. If Drover gave the
/// Docker volume its name, it supersedes those on all other nodes too. Any other name may mean something else on each.
void supersede_copies(Transaction& transaction, const Volume& volume, const std::string& former_node = {});

/// The node's copy is gone, or has been chosen as the current one.
void forget_stale_copy(Transaction& transaction, std::string_view engine_name, std::string_view node);

/// Takes in the volumes that a ready node has reported: stale copies that have gone, and copies of data in use.
void review_copies_on(Transaction& transaction, const Node& node);

}  // namespace drover
