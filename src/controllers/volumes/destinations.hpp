#pragma once

#include "cluster/cluster.hpp"
#include "state/data_group.hpp"

namespace drover {

// Where a group of Volumes can go. If its replicas are running, these try the move in a transaction that is rolled
// back, so no other transaction may be open.

/// Why the group's replicas could not run on the node, or nothing if they could.
std::optional<std::string> objection_to_node(Cluster& cluster, const DataGroup& group, const std::string& node);

/// The least busy node, other than the group's own, to which there is no objection. An error gives one of those.
Result<std::string> choose_node_for(Cluster& cluster, const DataGroup& group, const Strings& passed_over = {});

}  // namespace drover
