#pragma once

#include "api/docker/call.hpp"
#include "cluster/transaction.hpp"

namespace drover::docker {

/// What a `docker run` asks for, in Drover's terms.
struct Order {
  std::string ns;
  /// Empty if none was given.
  std::string name;
  std::string platform;
  std::int64_t replicas = 1;
  Template replica_template;
  SchedulingTerms terms;
  /// Nodes that it had better be on, if they have room.
  Strings preferred;
  Strings warnings;
};

/// Reads a create request, and changes nothing.
Result<Order> read_order(const Call& call);

/// Finds the containers, networks and volumes that it names, and ties it to them. It makes the namespace and the
/// Volumes that are missing.
Result<> resolve_order(const Call& call, Transaction& transaction, Order& order);

}  // namespace drover::docker
