#include "state/views.hpp"

#include "lifecycle/state.hpp"

namespace drover {
namespace {

std::vector<const Replica*> joined(const ReplicaSet& some, const ReplicaSet& others) {
  std::vector<const Replica*> all(some.begin(), some.end());
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

}  // namespace

bool ByName::operator()(const Object* one, const Object* other) const {
  if (const int order = one->meta.name.compare(other->meta.name); order != 0) return order < 0;
  return std::tie(one->meta.ns, one->kind().group, one->kind().name) <
         std::tie(other->meta.ns, other->kind().group, other->kind().name);
}

bool ByLoad::operator()(const NodeView* one, const NodeView* other) const {
  return std::tie(one->used.replicas, one->name) < std::tie(other->used.replicas, other->name);
}

void ReplicaGroup::count(const Replica& replica, Sign sign) {
  if (replica.is_idle()) return set_membership(idle, &replica, sign);
  set_membership(all, &replica, sign);
  if (!replica.batch().empty()) in_batches += static_cast<int>(sign);
  if (replica.status.is_troubled()) set_membership(troubled, &replica, sign);
  if (replica.is_lost()) set_membership(lost, &replica, sign);
  if (replica.meta.is_being_deleted()) being_deleted += static_cast<int>(sign);
  if (replica.is_stopping()) {
    const ReplicaSpec& spec = replica.spec;
    add_to_tally(stopping_by_kind,
                 {spec.revision, spec.share, spec.stop->reason.cause, spec.stop->replace, replica.is_lost()}, sign);
    return set_membership(stopping, &replica, sign);
  }

  if (!replica.spec.replaces.empty()) set_membership(successors, &replica, sign);
  if (is_in<lifecycle::Succeeded>(replica)) set_membership(succeeded, &replica, sign);
  if (replica.spec.reservation) set_membership(claimants, &replica, sign);
  if (!replica.spec.standby) add_to_tally(by_revision, replica.spec.revision, sign);
  add_to_tally(by_labels, *replica.meta.labels, sign);
  if (!replica.is_placed()) return set_membership(pending, &replica, sign);

  add_to_tally(by_node, replica.spec.node, sign);
  if (replica.spec.standby) return set_membership(standby, &replica, sign);
  if (replica.status.phase == Phase::running) running += static_cast<int>(sign);
  if (replica.is_ready()) {
    ready += static_cast<int>(sign);
  } else if (!replica.is_lost()) {
    add_to_tally(placed_unready_by_revision, replica.spec.revision, sign);
  }
}

std::vector<const Replica*> ReplicaGroup::members() const { return joined(all, idle); }

std::vector<const Replica*> NodeView::members() const { return joined(replicas, idle); }

Strings NodeView::free_gpus(const std::vector<const Replica*>& gone) const {
  const auto holders = [this](const auto& some, const std::string& gpu) {
    return std::ranges::count_if(some, [&](const Replica* replica) {
      return replica->spec.node == name && std::ranges::count(replica->spec.gpus, gpu) > 0;
    });
  };
  // One that is idle has let go of its GPUs already, so its going frees none.
  std::vector<const Replica*> leaving = gone;
  std::erase_if(leaving, [](const Replica* replica) { return replica->is_idle(); });
  Strings free = node->status.gpus;
  std::erase_if(free, [&](const std::string& gpu) { return std::ranges::count(gpus, gpu) > holders(leaving, gpu); });
  if (!idle.empty())
    std::ranges::stable_partition(free, [&](const std::string& gpu) { return holders(idle, gpu) == 0; });
  return free;
}

void NodeView::count(const Replica& replica, const Needs& needs, Sign sign) {
  if (replica.is_idle() && replica.spec.address) idle_with_address += static_cast<int>(sign);
  if (replica.is_idle()) return set_membership(idle, &replica, sign);
  set_membership(replicas, &replica, sign);
  if (replica.is_stopping()) set_membership(stopping, &replica, sign);
  if (sign == Sign::in) {
    used += needs.resources;
    ports.insert(ports.end(), needs.ports.begin(), needs.ports.end());
    gpus.insert(gpus.end(), replica.spec.gpus.begin(), replica.spec.gpus.end());
  } else {
    used -= needs.resources;
    for (const HostPort& port : needs.ports) ports.erase(std::ranges::find(ports, port));
    for (const std::string& gpu : replica.spec.gpus) gpus.erase(std::ranges::find(gpus, gpu));
  }
}

}  // namespace drover
