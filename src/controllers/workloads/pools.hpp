#pragma once

#include <optional>

#include "cluster/transaction.hpp"

namespace drover {

/// Has the elastic workloads give back the Quota that other work lacks, and then shares the free room among them. Call
/// it once all other work has been offered that room. Gives when to look again, if time alone will change anything.
std::optional<Time> tend_pools(Transaction& transaction);

}  // namespace drover
