#pragma once

#include "cluster/transaction.hpp"

// Placement binds a new Volume to a node before that has made it. The binding is provisional until the node has, and
// is undone if the node removes the last replica that uses the Volume and says that it never did.

namespace drover {

/// The replica may have made its Volumes and written to its host paths, so they stay on its node.
void confirm_volumes(Transaction& transaction, const Replica& replica);

/// The same for only the Volumes that stand for host paths, of which a node reports nothing.
void confirm_host_paths(Transaction& transaction, const Replica& replica);

/// The replica has left its node, which has only these of its Docker volumes. Frees the provisional Volumes that no
/// other replica there may yet make.
void release_volumes(Transaction& transaction, const Replica& replica, const Strings& made);

/// For a replica that is taken off its node without that node's word.
void give_up_volumes(Transaction& transaction, const Replica& replica);

/// A Volume, yet to be created, for data that belongs to the identity slot of `replica` and lies on its node.
Volume identity_volume(const Replica& replica, std::string name);

}  // namespace drover
