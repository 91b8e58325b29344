#include "api/reports.hpp"

#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "control/carry_out.hpp"

namespace drover {
namespace {

void record_node(Transaction& transaction, const std::string& name, NodeStatus status) {
  const auto* node = transaction.state().get<Node>("", name);
  if (node == nullptr) {
    Node fresh;
    fresh.meta.name = name;
    fresh.meta.labels = status.agent_labels;
    fresh.status = std::move(status);
    transaction.create(std::move(fresh));
    return;
  }
  // An engine that does not answer has not shrunk.
  if (status.capacity.empty()) {
    status.capacity = node->status.capacity;
    status.allocatable = node->status.allocatable;
    status.engine_version = node->status.engine_version;
  }
  if (same(status, node->status)) return;
  if (status.phase != node->status.phase) {
    const bool ready = status.phase == NodePhase::ready;
    record_event(transaction, *node, ready ? Severity::normal : Severity::warning, name_of(status.phase),
                 ready ? "the node is ready" : status.message);
  }
  transaction.edit(*node, [&](Node& next) {
    if (status.agent_labels != next.status.agent_labels) {
      for (const auto& [key, value] : next.status.agent_labels) next.meta.labels.erase(key);
      for (const auto& [key, value] : status.agent_labels) next.meta.labels[key] = value;
    }
    next.status = std::move(status);
  });
}

void record_news(Transaction& transaction, const Replica& replica, const ReplicaStatus& status) {
  for (const ContainerStatus& container : status.containers) {
    const auto before = std::ranges::find(replica.status.containers, container.name, &ContainerStatus::name);
    if (container.restarts <= (before == replica.status.containers.end() ? 0 : before->restarts)) continue;
    const std::string cause =
        container.exit_code ? fmt::format(" after it exited with code {}", *container.exit_code) : "";
    record_event(transaction, replica, Severity::warning, "Restarted",
                 fmt::format("restarted the container {}{}", container.name, cause));
  }
  // The node has an event of its own for that.
  if (status.reason == replica.status.reason || status.reason == reasons::node_not_ready) return;
  if (status.is_troubled() ||
      (status.reason == reasons::not_ready && replica.status.ready && status.restarts() == replica.status.restarts())) {
    record_event(transaction, replica, Severity::warning, status.reason, status.message);
  } else if (status.reason == reasons::pulling) {
    record_event(transaction, replica, Severity::normal, status.reason, status.message);
  }
}

void record_replica(Transaction& transaction, const Replica& replica, const wire::ReplicaReport& report) {
  for (const auto& [name, path] : report.image_volumes) {
    if (check_name(name) || transaction.state().get<Volume>(replica.meta.ns, name) != nullptr) continue;
    Volume volume = seat_volume(replica, name);
    volume.status.image_path = path;
    transaction.create(std::move(volume));
  }
  ReplicaStatus status = report.status;
  // The node may have written this before it heard of the stop.
  if (replica.is_stopping()) {
    if (status.phase != Phase::stopped) status.phase = Phase::stopping;
    status.ready = false;
  }
  if (same(status, replica.status)) return;
  record_news(transaction, replica, status);
  transaction.edit(replica, [&](Replica& next) { next.status = std::move(status); });
}

void record_destroyed(Transaction& transaction, const std::string& node, const NameMap<std::string>& outcomes) {
  const ObjectSet<Volume> doomed = transaction.state().volumes_being_destroyed_on(node);
  for (const Volume* volume : doomed) {
    const std::string* failure = lookup(outcomes, volume->meta.uid);
    if (failure == nullptr) continue;
    if (failure->empty()) {
      finish_deletion(transaction, *volume);
      continue;
    }
    // It must not be destroyed by surprise much later, when what held it lets go.
    record_event(transaction, *volume, Severity::warning, "DestroyFailed", *failure);
    transaction.edit(*volume, [](Volume& spared) { spared.meta.deleted = {}; });
  }
}

}  // namespace

void record_report(Transaction& transaction, const std::string& node, const wire::Report& report) {
  if (report.node) record_node(transaction, node, *report.node);
  for (const wire::ReplicaReport& about : report.replicas) {
    const auto* replica = transaction.state().get<Replica>(about.ns, about.name);
    if (replica != nullptr && replica->meta.uid == about.uid && replica->spec.node == node)
      record_replica(transaction, *replica, about);
  }
  if (!report.destroyed.empty()) record_destroyed(transaction, node, report.destroyed);
}

void record_absence(Transaction& transaction, const std::string& node) {
  const auto* known = transaction.state().get<Node>("", node);
  if (known == nullptr) return;
  NodeStatus status = known->status;
  status.phase = NodePhase::not_ready;
  status.message = "its agent is not connected";
  record_node(transaction, node, status);
  for (const Replica* replica : ReplicaSet(transaction.state().node(node)->replicas)) {
    record_replica(transaction, *replica, {.status = replica->status.out_of_sight(status.message)});
  }
}

}  // namespace drover
