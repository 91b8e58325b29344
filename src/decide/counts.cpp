#include "decide/steps.hpp"
#include "decide/victims.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

bool has_successor_due(const Replica* replica) { return replica->spec.stop && replica->spec.stop->replace; }

/// The seats that hold data of this workload and no replica, so that new replicas take up what earlier ones left.
Strings vacant_seats(const Planning& planning, const Workload& workload) {
  const ObjectSet<Volume>& volumes = planning.state.seat_volumes_of(workload);
  if (volumes.empty()) return {};
  std::set<std::string_view> taken;
  for (const Group* group : {&planning.group, &planning.state.strays_in(workload.meta.ns)}) {
    for (const Replica* replica : group->all) taken.insert(replica->spec.seat);
  }
  Strings seats;
  for (const Volume* volume : volumes) {
    if (!volume->meta.is_being_deleted() && taken.insert(volume->status.seat).second)
      seats.push_back(volume->status.seat);
  }
  return seats;
}

/// The active replicas of `group` whose labels match `selector` just when `wanted`.
void collect_by_labels(const Group& group, const Labels& selector, bool wanted, std::vector<const Replica*>& found) {
  const auto is_sought = [&](const Labels& labels) { return has_labels(labels, selector) == wanted; };
  if (std::ranges::none_of(group.by_labels, [&](const auto& entry) { return is_sought(entry.first); })) return;
  std::ranges::copy_if(group.all, std::back_inserter(found), [&](const Replica* replica) {
    return !replica->is_stopping() && is_sought(replica->meta.labels);
  });
}

}  // namespace

std::int64_t head_count(const Group& group) {
  return group.active() - std::ssize(group.successors) + std::ranges::count_if(group.stopping, has_successor_due);
}

void sort_out_ownership(Planning& planning, const Workload& workload) {
  if (workload.spec.selector.empty()) return;
  collect_by_labels(planning.group, workload.spec.selector, false, planning.plan.releases);
  collect_by_labels(planning.state.strays_in(workload.meta.ns), workload.spec.selector, true, planning.plan.adoptions);
}

void stop_everything(Planning& planning, const Workload& /*workload*/) {
  if (planning.group.active() == 0) return;
  for (const Replica* replica : planning.group.all) {
    if (std::ssize(planning.plan.stops) == largest_step) return;
    if (!replica->is_stopping()) planning.plan.stops.push_back({replica, "its workload was deleted"});
  }
}

void shrink(Planning& planning, const Workload& workload) {
  const Group& group = planning.group;
  Plan& plan = planning.plan;
  // A successor that is due is not counted: it will be the first to go, before it has a node.
  const std::int64_t excess = std::min(group.active() - std::ssize(group.successors) - plan.desired, largest_step);
  if (excess <= 0) return;

  std::int64_t ready = group.ready;
  for (const Replica* victim : in_victim_order(group, workload.status.revision)) {
    if (std::ssize(plan.stops) == excess) return;
    if (victim->is_ready() && ready-- <= workload.spec.floor) {
      plan.obstacles.push_back(
          {"Floor", fmt::format("Keeping {} where {} are wanted: the floor is {}.", counted(group.active(), "replica"),
                                plan.desired, workload.spec.floor)});
      return;
    }
    plan.stops.push_back({victim, "scaled down"});
  }
}

void grow(Planning& planning, const Workload& workload) {
  const State& state = planning.state;
  const Group& group = planning.group;
  Plan& plan = planning.plan;
  std::int64_t missing = plan.desired - head_count(group);
  if (missing <= 0) return;
  // What takes up a stopping replica's data must not start before that one has exited.
  missing -= std::ranges::count_if(group.stopping, [&](const Replica* replica) {
    return !has_successor_due(replica) && state.holds_data(*replica);
  });
  if (workload.spec.at_most) missing = std::min(missing, *workload.spec.at_most - std::ssize(group.all));
  missing = std::min(missing, largest_step);
  if (missing <= 0) return;

  for (std::string& seat : vacant_seats(planning, workload)) {
    if (std::ssize(plan.starts) < missing) plan.starts.push_back({.seat = std::move(seat)});
  }
  // Those are placed by the next plan, before anything can take their room.
  if (!plan.starts.empty()) return;

  Strings nodes = planning.placer().place(state.revision(workload.meta.ns, workload.status.revision), missing).nodes;
  nodes.resize(missing);
  for (std::string& node : nodes) plan.starts.push_back({.node = std::move(node)});
}

}  // namespace drover
