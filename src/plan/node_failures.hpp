#pragma once

#include "model/workload.hpp"

namespace drover {

/// How long after the last failure a workload forgets them all.
inline constexpr Duration failure_memory = 10min;

/// The nodes that could not start the workload's replicas, if that is recent enough to count.
std::vector<NodeFailure> recent_failures(const Workload& workload, Time now);
/// Keeps the list in order of time.
void record_failure(std::vector<NodeFailure>& failures, NodeFailure failure);
bool has_failed_on(const std::vector<NodeFailure>& failures, std::string_view node);

}  // namespace drover
