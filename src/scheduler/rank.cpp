#include "scheduler/rank.hpp"

#include <algorithm>

#include "plan/node_failures.hpp"
#include "scheduler/gpu_choice.hpp"
#include "state/indexes/job_queue.hpp"

namespace drover {
namespace {

/// The largest share, in thousandths, that is taken of anything the node has.
std::int64_t fullness(const NodeView& node, const Resources& reserved) {
  std::int64_t most = 0;
  for (const auto& [name, amount] : node.node->status.allocatable) {
    const std::int64_t all = node.allocatable[name];
    if (all > 0)
      most = std::max(most, static_cast<std::int64_t>(1000.0 * static_cast<double>(node.used[name] + reserved[name]) /
                                                      static_cast<double>(all)));
  }
  return most;
}

bool is_of_job(const ReplicaGroup& group) { return !group.all.empty() && (*group.all.begin())->spec.run; }

/// A service's replicas are not drawn to one shared GPU, since that GPU's fault would take them all.
bool is_about_gpus(const ReplicaGroup& group, const Needs& needs) {
  const std::int64_t amount = needs.resources[gpu_resource];
  return amount > whole_gpu || (amount > 0 && is_of_job(group));
}

/// Whether another Job than the group's has a reservation on the node.
bool is_booked_by_another(const State& state, const ReplicaGroup& group, const NodeView& node) {
  const Replica& sample = **group.all.begin();
  return std::ranges::any_of(state.index<JobQueueIndex>().holders(), [&](const auto& holder) {
    const Job& job = *holder.first;
    return job.status.booking && std::ranges::binary_search(job.status.booking->nodes, node.name) &&
           (job.meta.ns != sample.meta.ns || sample.owner() == nullptr || job.status.workload != sample.owner()->name);
  });
}

}  // namespace

Ranking::Ranking(const State& state, const ReplicaGroup& group, const NodeFilter& filter,
                 const std::vector<NodeFailure>& failures)
    : state_(state), group_(group), filter_(filter), failures_(failures) {
  if (filter.placement().spread.empty()) return;
  for (const auto& [node, count] : group.by_node) in_domain_[std::string(domain_of(*state.node(node)))] += count;
}

bool Ranking::is_plain() const {
  return !filter_.placement().pack && filter_.placement().spread.empty() && !is_about_gpus(group_, filter_.needs());
}

std::int64_t Ranking::fewest_on_a_node() const {
  const bool is_everywhere = !group_.by_node.empty() && group_.by_node.size() >= state_.nodes_by_load().size();
  return is_everywhere && departed_.empty() ? group_.nodes_by_count.begin()->first : 0;
}

bool Ranking::has_failed_on(std::string_view node) const { return drover::has_failed_on(failures_, node); }

std::string_view Ranking::domain_of(const NodeView& node) const {
  return filter_.placement().spread.empty() ? "" : node.node->attribute(filter_.placement().spread);
}

Rank Ranking::of(const NodeView& node, const Replica* without) const {
  const Resources& reserved = filter_.reserved_on(node);
  const std::int64_t change = reserved.replicas - tally(departed_, node.name) - (without == nullptr ? 0 : 1);
  Rank rank{has_failed_on(node.name),
            filter_.unmet_preferences(node, without == nullptr ? NodeFilter::Gone() : NodeFilter::Gone{without})};
  // A node that is being emptied is the least loaded, and would draw every Job that its reservation does not bind.
  if (is_of_job(group_) && is_booked_by_another(state_, group_, node)) ++rank.unmet_preferences;
  if (!filter_.placement().spread.empty())
    rank.in_domain = tally(in_domain_, domain_of(node)) - (without == nullptr ? 0 : 1);
  const bool minds_gpus = without == nullptr && is_about_gpus(group_, filter_.needs());
  // A share that was just reserved has broken into a GPU already.
  if (minds_gpus && reserved[gpu_resource] % whole_gpu == 0) rank.gpu_misfit = gpu_misfit(node, filter_.needs());
  if (minds_gpus && is_of_job(group_) && filter_.placement().spread.empty()) {
    // Small Jobs fill one node after another, which leaves whole nodes for large ones.
    rank.first_load = filter_.free_on(node, gpu_resource);
    rank.second_load = node.used.replicas + change;
  } else if (filter_.placement().pack) {
    rank.first_load = -fullness(node, reserved);
    rank.second_load = -(node.used.replicas + change);
  } else {
    rank.first_load = tally(group_.by_node, node.name) + change;
    rank.second_load = node.used.replicas + change;
  }
  return rank;
}

void Ranking::note_arrival(const NodeView& node) {
  if (!filter_.placement().spread.empty()) ++in_domain_[std::string(domain_of(node))];
}

void Ranking::note_departure(const Replica& replica) {
  ++departed_[replica.spec.node];
  if (!filter_.placement().spread.empty()) --in_domain_[std::string(domain_of(*state_.node(replica.spec.node)))];
}

}  // namespace drover
