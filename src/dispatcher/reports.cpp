#include "dispatcher/reports.hpp"

#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "cluster/gpus.hpp"
#include "cluster/network/addressing.hpp"
#include "cluster/network/encryption.hpp"
#include "cluster/network/network_policies.hpp"
#include "cluster/replicas.hpp"
#include "cluster/volumes/provisional_volumes.hpp"
#include "cluster/volumes/stale_copies.hpp"
#include "state/data_group.hpp"
#include "state/indexes/volumes.hpp"
#include "state/policies.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// What came from flags replaces what came from flags before, and leaves alone what users have set.
void take_flags(Node& node, const NodeStatus& status) {
  if (status.agent_labels != node.status.agent_labels) {
    for (const auto& [key, value] : node.status.agent_labels) node.meta.labels.edit().erase(key);
    for (const auto& [key, value] : status.agent_labels) node.meta.labels.edit()[key] = value;
  }
  if (status.agent_groups == node.status.agent_groups) return;
  std::erase_if(node.spec.groups, [&](const std::string& group) {
    return std::ranges::count(node.status.agent_groups, group) + std::ranges::count(status.agent_groups, group) > 0;
  });
  std::ranges::copy(status.agent_groups, std::back_inserter(node.spec.groups));
}

void note_volumes_seen(Transaction& transaction, const Node& node) {
  for (const Volume* volume : ObjectSet<Volume>(transaction.state().index<VolumeIndex>().unseen_on(node.meta.name))) {
    if (node.status.volumes.contains(volume->on_engine().engine_name))
      transaction.edit(*volume, [](Volume& next) {
        next.status.seen = true;
        next.status.is_provisional = false;
      });
  }
}

void record_network_events(Transaction& transaction, const Node& node, const NodeNetwork& network) {
  const NodeNetwork& before = node.status.network;
  if (!network.failure.empty() && network.failure != before.failure)
    record_event(transaction, node, Severity::warning, "NoNetwork", network.failure);
  if (!network.traffic_message.empty() && network.traffic_message != before.traffic_message)
    record_event(transaction, node, Severity::warning, "NoTraffic", network.traffic_message);
  for (const std::string& warning : network.mode == NetworkMode::routed ? network.warnings : Strings()) {
    if (std::ranges::count(before.warnings, warning) == 0)
      record_event(transaction, node, Severity::warning, "Network", warning);
  }
}

/// An agent takes the node with the first subnet for the oldest, but a newcomer may have been given a freed subnet. The
/// oldest node is blocked only while traffic flows among others.
bool is_spared_from_blocking(const State& state, const Node& node) {
  return std::ranges::none_of(state.nodes_by_load(), [&](const NodeView* view) {
    const Node& other = *view->node;
    return other.meta.name != node.meta.name && other.is_routed() && other.is_ready() &&
           (other.meta.created <= node.meta.created || other.status.network.traffic == Traffic::flowing);
  });
}

void record_node(Transaction& transaction, const std::string& name, NodeStatus status) {
  const auto* node = transaction.state().get<Node>("", name);
  if (node == nullptr) {
    Node fresh;
    fresh.meta.name = name;
    node = &transaction.create(std::move(fresh));
  }
  if (status.phase != NodePhase::ready) {
    // An engine that does not answer has not shrunk, nor lost its volumes.
    NodeStatus known = node->status;
    known.phase = node->is_lost() ? NodePhase::lost : NodePhase::not_ready;
    std::tie(known.message, known.identity, known.agent_version) =
        std::tie(status.message, status.identity, status.agent_version);
    std::tie(known.has_old_agent, known.agent_protocol) = std::tie(status.has_old_agent, status.agent_protocol);
    status = std::move(known);
  }
  if (status.network.traffic == Traffic::blocked && is_spared_from_blocking(transaction.state(), *node))
    status.network.traffic = Traffic::partial;
  settle_encryption(transaction.state(), *node, status);
  status.network.subnet = node->status.network.subnet;
  give_subnet(transaction.state(), status.network);
  NameMap<std::string> withdrawn_gpus =
      status.phase == NodePhase::ready ? review_gpus(*node, status) : node->spec.withdrawn_gpus;
  if (same(status, node->status)) return;
  record_network_events(transaction, *node, status.network);
  if (status.phase != node->status.phase && !node->status.capacity.empty()) {
    const bool ready = status.phase == NodePhase::ready;
    record_event(transaction, *node, ready ? Severity::normal : Severity::warning, name_of(status.phase),
                 ready ? "the node is ready" : status.message);
  }
  const bool enforced_policies = enforces_policies(*node);
  const Node& changed = transaction.edit(*node, [&](Node& next) {
    take_flags(next, status);
    next.spec.withdrawn_gpus = std::move(withdrawn_gpus);
    next.status = std::move(status);
  });
  act_on_gpus(transaction, *node, changed);
  note_volumes_seen(transaction, changed);
  review_copies_on(transaction, changed);
  if (enforced_policies && !enforces_policies(changed)) warn_of_lapsed_policies(transaction, changed);
}

void record_replica_events(Transaction& transaction, const Replica& replica, const ReplicaStatus& status) {
  for (const ContainerStatus& container : status.containers) {
    const auto before = std::ranges::find(replica.status.containers, container.name, &ContainerStatus::name);
    if (container.restarts <= (before == replica.status.containers.end() ? 0 : before->restarts)) continue;
    const std::string cause =
        container.exit_code ? fmt::format(" after it exited with code {}", *container.exit_code) : "";
    record_event(transaction, replica, Severity::warning, "Restarted",
                 fmt::format("restarted the container {}{}", container.name, cause));
  }
  // The node has an event of its own for that.
  if (status.reason == replica.status.reason || status.reason == ReplicaReason::node_not_ready) return;
  if (status.is_troubled() || status.reason == ReplicaReason::start_failed ||
      (status.reason == ReplicaReason::not_ready && replica.status.ready &&
       status.restarts() == replica.status.restarts())) {
    record_event(transaction, replica, Severity::warning, name_of(status.reason), status.message);
  } else if (status.reason == ReplicaReason::pulling) {
    record_event(transaction, replica, Severity::normal, name_of(status.reason), status.message);
  }
}

/// `replica` has the status that was reported.
void record_traces(Transaction& transaction, const Replica& replica, const Boxed<wire::Traces>& traces) {
  const auto was_made = [](const ContainerStatus& container) { return !container.id.empty(); };
  if (std::ranges::any_of(replica.status.containers, was_made) || (traces && traces->had_containers))
    confirm_host_paths(transaction, replica);
  if (!has_left_its_node(replica)) return;
  if (!traces) return confirm_volumes(transaction, replica);
  release_volumes(transaction, replica, traces->volumes);
}

void record_replica(Transaction& transaction, const Replica& replica, const wire::ReplicaReport& report) {
  for (const auto& [name, path] : report.image_volumes) {
    if (check_name(name) || transaction.state().get<Volume>(replica.meta.ns, name) != nullptr) continue;
    // A node lists all that it has for the identity slot, which may be more than the template mounts.
    if (has_stale_copy(transaction.state(), default_engine_name(replica.meta.ns, name), replica.spec.node)) continue;
    Volume volume = identity_volume(replica, name);
    volume.status.image_path = path;
    volume.status.seen = true;
    transaction.create(std::move(volume));
  }
  Replica next = replica;
  std::optional<ReplicaStatus> held;
  if (report.status.ready && awaits_dump(transaction.state(), replica)) {
    // A client that found the database empty or half loaded could write what the rest of the dump then clashes with.
    held = report.status;
    held->ready = false;
    held->reason = ReplicaReason::initializing;
    held->message = "its data is being loaded from a backup";
  }
  must_transition(next,
                  lifecycle::Report{held ? &*held : &report.status,
                                    transaction.state().node(replica.spec.node)->node->is_lost(), transaction.now()});
  if (same(next.status, replica.status) && same(next.spec, replica.spec)) return;
  record_replica_events(transaction, replica, next.status);
  record_traces(transaction, next, report.traces);
  transaction.replace(std::make_shared<Replica>(std::move(next)));
}

void record_destroyed(Transaction& transaction, const std::string& node, const NameMap<std::string>& outcomes) {
  const ObjectSet<Volume> doomed = transaction.state().index<VolumeIndex>().being_destroyed_on(node);
  for (const Volume* volume : doomed) {
    const std::string* failure = lookup(outcomes, volume->meta.uid);
    if (failure == nullptr) continue;
    if (failure->empty()) {
      finish_deletion(transaction, *volume);
      continue;
    }
    // The Volume must not be destroyed by surprise much later, when what held it lets go.
    record_event(transaction, *volume, Severity::warning, "DestroyFailed", *failure);
    transaction.edit(*volume, [](Volume& spared) { spared.meta.deleted = {}; });
  }
}

}  // namespace

void record_report(Transaction& transaction, const std::string& node, const wire::Report& report) {
  if (report.node) record_node(transaction, node, *report.node);
  for (const wire::ReplicaReport& about : report.replicas) {
    const auto* replica = transaction.state().get<Replica>(about.ns, about.name);
    if (replica != nullptr && replica->meta.uid == about.uid && replica->spec.node == node && replica->is_assigned())
      record_replica(transaction, *replica, about);
  }
  if (!report.destroyed.empty()) record_destroyed(transaction, node, report.destroyed);
}

void record_outdated_agent(Transaction& transaction, const Node& node, std::int64_t protocol) {
  NodeStatus status = node.status;
  status.has_old_agent = true;
  status.agent_protocol = protocol;
  // Only a report brings Lost replicas back, and this agent sends none. As Outdated, they would never be replaced.
  if (!node.is_lost()) status.phase = NodePhase::outdated;
  status.message = "its agent is too old for this server; run drover node upgrade " + node.meta.name;
  if (same(status, node.status)) return;
  record_event(transaction, node, Severity::warning, name_of(NodePhase::outdated), status.message);
  const bool enforced_policies = enforces_policies(node);
  const Node& changed = transaction.edit(node, [&](Node& next) { next.status = std::move(status); });
  if (enforced_policies && !enforces_policies(changed)) warn_of_lapsed_policies(transaction, changed);
}

void record_silence(Transaction& transaction, const Node& node, Duration silence, bool pauses_replacement) {
  const std::string cause =
      node.status.message.empty() || node.is_alive() ? "its agent has fallen silent" : node.status.message;
  transaction.edit(node, [&](Node& next) {
    next.status.phase = NodePhase::lost;
    next.status.message = cause;
    next.status.silence = silence;
    next.status.replacement_paused = pauses_replacement;
  });
  if (node.is_lost()) return;
  record_event(transaction, node, Severity::warning, "Lost",
               cause + (pauses_replacement ? "; most nodes were lost at once, so its replicas are not replaced" : ""));
  for (const Replica* replica : ReplicaSet(transaction.state().node(node.meta.name)->replicas)) {
    if (replica->status.phase != Phase::stopped) transition(transaction, *replica, lifecycle::NodeLost{cause});
  }
}

}  // namespace drover
