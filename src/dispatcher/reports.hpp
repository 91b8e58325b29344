#pragma once

#include "cluster/transaction.hpp"
#include "wire/messages.hpp"

namespace drover {

/// Writes what a node says of itself, its replicas and its volumes. What it says of anything else is out of date.
void record_report(Transaction& transaction, const std::string& node, const wire::Report& report);

/// Marks a node Outdated, unless it is Lost, and leaves its replicas and its place in the network as they are.
void record_outdated_agent(Transaction& transaction, const Node& node, std::int64_t protocol);

/// Marks a node and its replicas Lost, if they are not yet, and notes for how long it has been silent.
void record_silence(Transaction& transaction, const Node& node, Duration silence, bool pauses_replacement);

}  // namespace drover
