#include "controllers/volumes/destinations.hpp"

#include "cluster/deletion.hpp"
#include "cluster/volumes/rebinding.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "state/indexes/transfers.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// Each trial plans the workloads, which in a large cluster takes a while.
constexpr std::int64_t most_trials = 8;

std::optional<std::string> objection_by_rules(const State& state, const DataGroup& group, const Node& node) {
  const std::string& name = node.meta.name;
  const std::string& ns = group.volumes.front()->meta.ns;
  if (!node.is_ready()) return fmt::format("{} is {}", name, name_of(node.status.phase));
  if (!node.takes_replicas()) return fmt::format("{} is {}", name, name_of(node.spec.availability));
  if (node.is_simulated()) return fmt::format("{} is simulated", name);
  if (!node.is_open_to(ns)) return fmt::format("{} is reserved for another namespace", name);
  for (const Object* owner : group.owners) {
    const auto* workload = owner->as<Workload>();
    const Placement& placement = workload != nullptr ? workload->spec.placement : owner->as<Job>()->spec.placement;
    if (!placement.admits(node, ns)) return fmt::format("the placement of {} does not allow {}", owner->title(), name);
  }
  for (const Volume* volume : group.volumes) {
    const std::string engine_name = volume->on_engine().engine_name;
    // A name that Drover gave means the same on every node, and the copy there is kept aside. Any other may not.
    if (engine_name != default_engine_name(ns, volume->meta.name) && name != volume->status.node &&
        node.status.volumes.contains(engine_name) && !has_stale_copy(state, engine_name, name))
      return fmt::format("{} has a Docker volume {} of its own", name, quote(engine_name));
  }
  return std::nullopt;
}

std::optional<std::string> objection_by_trial(Cluster& cluster, const DataGroup& group, const std::string& node) {
  const State& state = cluster.state();
  Transaction never_committed(cluster);
  const std::string ns = group.volumes.front()->meta.ns;
  NameMap<std::int64_t> wanted;
  const auto count_there = [&](const std::string& workload) {
    return tally(state.replicas_of(*state.get<Workload>(ns, workload)).by_node, node);
  };
  for (const Replica* replica : group.replicas) {
    if (replica->spec.run || replica->is_stopping() || state.owner_of(*replica) == nullptr) continue;
    ++wanted.try_emplace(replica->owner()->name, count_there(replica->owner()->name)).first->second;
  }
  if (wanted.empty()) return std::nullopt;
  for (const Replica* replica : group.replicas) finish_deletion(never_committed, *replica);
  for (const Volume* volume : group.volumes) bind_to_copy(never_committed, *volume, node, true);
  for (const auto& [workload, count] : wanted) {
    const Summary summary = reconcile(never_committed, ns, workload, largest_step, Seizing::put_off).summary;
    if (state.get<Workload>(ns, workload) == nullptr || count_there(workload) >= count) continue;
    // A workload that is shrinking, or waits for something else, does not refuse the node.
    for (const BlockedReason& reason : summary.blocked_reasons) {
      if (reason.cause == BlockedCause::no_room || reason.cause == BlockedCause::reserved ||
          reason.cause == BlockedCause::seizing || reason.cause == BlockedCause::data)
        return fmt::format("workload/{} could not run on {}: {}", workload, node,
                           reason.message.substr(0, reason.message.find_last_not_of('.') + 1));
    }
  }
  return std::nullopt;
}

/// With nothing running to try it with, this is whether one replica of each workload would fit.
bool has_room_for_idle_group(const DataGroup& group, const NodeView& node) {
  Resources wanted = node.used;
  for (const Object* owner : group.owners) {
    if (const auto* workload = owner->as<Workload>()) wanted += needs_of(workload->spec.replica_template).resources;
  }
  return Resources::most_of(wanted, node.allocatable) == node.allocatable;
}

}  // namespace

std::optional<std::string> objection_to_node(Cluster& cluster, const DataGroup& group, const std::string& node) {
  const auto* found = cluster.state().get<Node>("", node);
  if (found == nullptr) return fmt::format("there is no node {}", quote(node));
  if (std::optional<std::string> objection = objection_by_rules(cluster.state(), group, *found)) return objection;
  return objection_by_trial(cluster, group, node);
}

Result<std::string> choose_node_for(Cluster& cluster, const DataGroup& group, const Strings& passed_over) {
  const State& state = cluster.state();
  std::string objection = "there is no other node";
  // The load shows nothing yet of the transfers that are under way.
  std::vector<std::tuple<bool, std::size_t, std::size_t, std::string>> candidates;
  for (const NodeView* view : state.nodes_by_load()) {
    if (view->name == group.node || std::ranges::count(passed_over, view->name) > 0) continue;
    if (std::optional<std::string> why = objection_by_rules(state, group, *view->node)) {
      objection = std::move(*why);
    } else {
      candidates.emplace_back(!has_room_for_idle_group(group, *view),
                              state.index<TransferIndex>().bound_for(view->name).size(), candidates.size(), view->name);
    }
  }
  std::ranges::sort(candidates);
  candidates.resize(std::min<std::size_t>(candidates.size(), most_trials));
  for (const auto& candidate : candidates) {
    const std::string& node = std::get<std::string>(candidate);
    std::optional<std::string> why = objection_by_trial(cluster, group, node);
    if (!why) return node;
    objection = std::move(*why);
  }
  return fail(Code::conflict, "no other node will do: {}", objection);
}

}  // namespace drover
