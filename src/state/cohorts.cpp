#include "state/cohorts.hpp"

namespace drover {

bool ReplicasByName::operator()(const Replica* one, const Replica* other) const {
  const int order = one->meta.name.compare(other->meta.name);
  return order != 0 ? order < 0 : one->meta.ns < other->meta.ns;
}

ReplicaTraits ReplicaTraits::of(const Replica& replica, bool has_successor) {
  const bool share_matters = !replica.is_placed() || !replica.batch().empty();
  return {.revision = replica.spec.revision,
          .share = share_matters ? replica.spec.share : "",
          .is_placed = replica.is_placed(),
          .is_assigned = replica.is_assigned(),
          .is_lost = replica.is_lost(),
          .passes_checks = replica.status.ready,
          .is_standby = replica.spec.standby,
          .is_busy = replica.is_busy(),
          .is_successor = !replica.spec.replaces.empty(),
          .has_successor = has_successor,
          .cause = replica.spec.replaces.empty() ? ReplacementCause::update : replica.spec.cause};
}

bool Cohort::NewestFirst::operator()(const Replica* one, const Replica* other) const {
  if (one->meta.created != other->meta.created) return one->meta.created > other->meta.created;
  return one->meta.name < other->meta.name;
}

Cohort::NodeEntry::NodeEntry(const OnNode& its_members)
    : members(&its_members),
      count(its_members.size()),
      newest(*its_members.begin()),
      newest_created(newest->meta.created) {}

bool Cohort::NodeEntry::operator<(const NodeEntry& other) const {
  if (count != other.count) return count > other.count;
  if (newest_created != other.newest_created) return newest_created > other.newest_created;
  return newest->meta.name < other.newest->meta.name;
}

Cohort::Cohort(const ReplicaTraits& traits)
    : is_at_rest_((traits.passes_checks || !traits.is_placed) && !traits.is_successor && !traits.has_successor) {}

void Cohort::add_to_node(const Replica& replica) {
  OnNode& on_node = by_node_[replica.spec.node];
  if (!on_node.empty()) fullest_first_.erase(NodeEntry(on_node));
  on_node.insert(&replica);
  fullest_first_.insert(NodeEntry(on_node));
}

void Cohort::add(const Replica& replica) {
  members_.insert(&replica);
  if (!by_node_.empty()) {
    add_to_node(replica);
  } else if (is_indexed()) {
    for (const Replica* member : members_) add_to_node(*member);
  }
}

void Cohort::remove(const Replica& replica) {
  members_.erase(&replica);
  if (by_node_.empty()) return;
  OnNode& on_node = by_node_.at(replica.spec.node);
  fullest_first_.erase(NodeEntry(on_node));
  on_node.erase(&replica);
  if (on_node.empty()) {
    by_node_.erase(replica.spec.node);
  } else {
    fullest_first_.insert(NodeEntry(on_node));
  }
}

}  // namespace drover
