#pragma once

#include "cluster/transaction.hpp"
#include "wire/messages.hpp"

namespace drover {

/// Writes what a node says of itself, its replicas and its volumes. What it says of anything else is out of date.
void record_report(Transaction& transaction, const std::string& node, const wire::Report& report);

/// Marks a node whose agent is not connected. Its replicas stay, and no longer count as ready.
void record_absence(Transaction& transaction, const std::string& node);

}  // namespace drover
