#include "state/views.hpp"

#include <algorithm>

#include "lifecycle/state.hpp"

namespace drover {
namespace {

std::vector<const Replica*> joined(const ReplicaSet& some, const ReplicaSet& others) {
  std::vector<const Replica*> all(some.begin(), some.end());
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

/// Nothing while the next move is that of the replica's node or of its hook.
std::optional<Time> next_stop_alarm(const Replica& replica) {
  const Stop& stop = *replica.spec.stop;
  const Time at_once;
  const bool is_over =
      stop.step == StopStep::reporting ? stop.policy.hook.empty() : replica.status.phase == Phase::stopped;
  if (is_over || (stop.replace && replica.is_lost())) return at_once;
  if (stop.step != StopStep::leaving_traffic && stop.step != StopStep::waiting) return std::nullopt;
  return replica.spec.run.or_default().outcome == RunOutcome::succeeded ? at_once : stop.until;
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

std::span<const Replica* const> ReplicaGroup::successors_of(const Replica& replica) const {
  const std::vector<const Replica*>* found = lookup(successors_by_predecessor, replica.meta.name);
  return found == nullptr ? std::span<const Replica* const>() : *found;
}

std::int64_t ReplicaGroup::count_where(const TraitFilter& is_wanted) const {
  std::int64_t sum = 0;
  for (const auto& [traits, cohort] : cohorts) {
    if (is_wanted(traits)) sum += cohort.size();
  }
  return sum;
}

std::vector<const Replica*> ReplicaGroup::first_where(const TraitFilter& is_wanted, std::int64_t most) const {
  std::vector<const Replica*> found;
  for (const auto& [traits, cohort] : cohorts) {
    if (!is_wanted(traits)) continue;
    const std::ptrdiff_t earlier = std::ssize(found);
    std::copy_n(cohort.members().begin(), std::min(cohort.size(), most), std::back_inserter(found));
    std::ranges::inplace_merge(found, found.begin() + earlier, ReplicasByName());
    if (std::ssize(found) > most) found.resize(most);
  }
  return found;
}

void ReplicaGroup::classify(const Replica& replica, Sign sign) {
  const ReplicaTraits traits = traits_of(replica);
  const auto entry = cohorts.try_emplace(traits, traits).first;
  Cohort& cohort = entry->second;
  if (sign == Sign::in) return cohort.add(replica);
  cohort.remove(replica);
  if (cohort.size() == 0) cohorts.erase(entry);
}

void ReplicaGroup::count_successor(const Replica& successor, Sign sign) {
  set_membership(successors, &successor, sign);
  // Having a successor is one of the predecessor's traits.
  const std::string& name = successor.spec.replaces;
  const auto found = all.find(std::string_view(name));
  const Replica* predecessor = found == all.end() || (*found)->is_stopping() ? nullptr : *found;
  if (predecessor != nullptr) classify(*predecessor, Sign::out);
  std::vector<const Replica*>& siblings = successors_by_predecessor[name];
  if (sign == Sign::in) {
    siblings.insert(std::ranges::upper_bound(siblings, &successor, ReplicasByName()), &successor);
  } else {
    std::erase(siblings, &successor);
  }
  if (siblings.empty()) successors_by_predecessor.erase(name);
  if (predecessor != nullptr) classify(*predecessor, Sign::in);
}

void ReplicaGroup::count_on_node(const std::string& node, Sign sign) {
  const std::int64_t before = tally(by_node, node);
  const std::int64_t after = before + static_cast<int>(sign);
  add_to_tally(by_node, node, sign);
  if (after > 0) add_to_tally(nodes_by_count, after, Sign::in);
  if (before > 0) add_to_tally(nodes_by_count, before, Sign::out);
}

void ReplicaGroup::count(const Replica& replica, Sign sign) {
  if (const std::optional<Time> due = replica.is_stopping() ? next_stop_alarm(replica) : std::nullopt)
    set_membership(stop_alarms, {*due, &replica}, sign);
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

  classify(replica, sign);
  if (!replica.spec.replaces.empty()) count_successor(replica, sign);
  if (replica.status.restarts() > 0) set_membership(restarted, &replica, sign);
  if (is_in<lifecycle::Succeeded>(replica)) set_membership(succeeded, &replica, sign);
  if (replica.spec.reservation) set_membership(reserved, &replica, sign);
  if (!replica.spec.standby) add_to_tally(by_revision, replica.spec.revision, sign);
  add_to_tally(by_labels, *replica.meta.labels, sign);
  if (!replica.is_placed()) return set_membership(pending, &replica, sign);

  count_on_node(replica.spec.node, sign);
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

void NodeView::count(const Replica& replica, const Needs& needs, Sign sign) {
  if (replica.is_idle() && replica.spec.address) idle_with_address += static_cast<int>(sign);
  if (replica.is_idle()) return set_membership(idle, &replica, sign);
  set_membership(replicas, &replica, sign);
  if (replica.is_stopping()) set_membership(stopping, &replica, sign);
  if (sign == Sign::in) {
    used += needs.resources;
    ports.insert(ports.end(), needs.ports.begin(), needs.ports.end());
    for (const std::string& id : replica.spec.gpus)
      gpus.push_back({id, &replica, gpu_share_of(needs.resources[gpu_resource])});
  } else {
    used -= needs.resources;
    for (const HostPort& port : needs.ports) ports.erase(std::ranges::find(ports, port));
    std::erase_if(gpus, [&](const GpuHold& hold) { return hold.holder == &replica; });
  }
}

}  // namespace drover
