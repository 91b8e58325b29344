#include "plan/node_failures.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr std::size_t most_failures = 16;

}  // namespace

void record_failure(std::vector<NodeFailure>& failures, NodeFailure failure) {
  if (const auto earlier = std::ranges::find(failures, failure.node, &NodeFailure::node); earlier != failures.end()) {
    failure.count += earlier->count;
    failures.erase(earlier);
  }
  if (failures.size() == most_failures) failures.erase(failures.begin());
  failures.push_back(std::move(failure));
}

std::vector<NodeFailure> recent_failures(const Workload& workload, Time now) {
  // Failures are forgotten together, or the delay would shrink again while the failures go on.
  const std::vector<NodeFailure>& failures = workload.status.failures;
  return !failures.empty() && failures.back().last + failure_memory > now ? failures : std::vector<NodeFailure>();
}

bool has_failed_on(const std::vector<NodeFailure>& failures, std::string_view node) {
  return std::ranges::count(failures, node, &NodeFailure::node) > 0;
}

}  // namespace drover
