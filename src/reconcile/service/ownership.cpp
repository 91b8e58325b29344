#include "reconcile/service/ownership.hpp"

#include "model/selector.hpp"

namespace drover {
namespace {

/// The active replicas of `group` whose labels match `selector` just when `wanted`.
void collect_by_labels(const ReplicaGroup& group, const Labels& selector, bool wanted,
                       std::vector<const Replica*>& found) {
  const auto is_sought = [&](const Labels& labels) { return has_labels(labels, selector) == wanted; };
  if (std::ranges::none_of(group.by_labels, [&](const auto& entry) { return is_sought(entry.first); })) return;
  std::ranges::copy_if(group.all, std::back_inserter(found), [&](const Replica* replica) {
    return !replica->is_stopping() && is_sought(*replica->meta.labels);
  });
}

}  // namespace

void sort_out_ownership(ServicePlanning& planning) {
  const Workload& workload = planning.workload;
  if (workload.spec.selector.empty()) return;
  collect_by_labels(planning.group, workload.spec.selector, false, planning.plan.releases);
  collect_by_labels(planning.state.orphans_in(workload.meta.ns), workload.spec.selector, true, planning.plan.adoptions);
}

}  // namespace drover
