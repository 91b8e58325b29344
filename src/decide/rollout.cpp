#include "decide/steps.hpp"
#include "decide/victims.hpp"

namespace drover {
namespace {

constexpr std::string_view outdated_reason = "replaced by a newer template";
// Each costs a pass over the nodes.
constexpr std::size_t most_victims_tried = 32;

bool floor_allows_stopping(const Planning& planning, const Workload& workload, const Replica& replica) {
  // The floor creates nothing, so one above the count must not keep both sides of a handover.
  const std::int64_t floor = std::min(workload.spec.floor, head_count(planning.group));
  return !replica.is_ready() || planning.group.ready - std::ssize(planning.plan.stops) > floor;
}

Obstacle held_by_floor(const Workload& workload, std::string_view because) {
  return {"Floor", fmt::format("The update is held: {}stopping a replica would go below the floor of {}.", because,
                               workload.spec.floor)};
}

/// Starts a successor beside `old` if it can, and otherwise says why `old` has to stop first.
std::optional<std::string> start_beside(Planning& planning, const Workload& workload, const Replica& old) {
  if (planning.state.holds_data(old)) return "its replicas write to disk";
  if (workload.spec.at_most && std::ssize(planning.group.all) >= *workload.spec.at_most)
    return "atMost allows no extra replica";
  const Placer::Outcome outcome =
      planning.placer().place(planning.state.revision(workload.meta.ns, workload.status.revision), 1);
  if (outcome.refusal) return "there is no room for an extra replica";
  planning.plan.starts.push_back({.node = outcome.nodes.front(), .replaces = old.meta.name});
  return std::nullopt;
}

/// Begins to replace `old`, or says what is in the way.
std::optional<Obstacle> replace_one(Planning& planning, const Workload& workload, const Replica& old) {
  if (old.is_ready()) {
    const std::optional<std::string> must_stop_first = start_beside(planning, workload, old);
    if (!must_stop_first) return std::nullopt;
    const RevisionView& revision = planning.state.revision(workload.meta.ns, workload.status.revision);
    if (std::optional<Obstacle> refusal = planning.placer().refusal_in_place_of(old, revision)) {
      refusal->message = fmt::format("The update is held: {}.", refusal->message);
      return refusal;
    }
    if (!floor_allows_stopping(planning, workload, old)) return held_by_floor(workload, *must_stop_first + ", and ");
  }
  planning.plan.stops.push_back({&old, std::string(outdated_reason), true});
  return std::nullopt;
}

}  // namespace

void finish_handovers(Planning& planning, const Workload& workload) {
  const Group& group = planning.group;
  Plan& plan = planning.plan;
  for (const Replica* successor : group.successors) {
    const auto* old = planning.state.get<Replica>(workload.meta.ns, successor->spec.replaces);
    const bool too_many =
        head_count(group) > plan.desired || (workload.spec.at_most && group.active() > *workload.spec.at_most);
    if (old == nullptr || old->is_stopping() || !group.all.contains(old)) {
      plan.takeovers.push_back(successor);
    } else if (!successor->is_ready()) {
      const bool outdated = successor->spec.revision != workload.status.revision;
      if (outdated || too_many)
        plan.stops.push_back({successor, outdated ? std::string(outdated_reason) : "scaled down"});
    } else if (floor_allows_stopping(planning, workload, *old)) {
      plan.stops.push_back({old, std::string(outdated_reason)});
    } else {
      plan.obstacles.push_back(held_by_floor(workload, ""));
    }
  }
}

void renew_pending(Planning& planning, const Workload& workload) {
  for (const Replica* replica : planning.group.pending) {
    if (replica->spec.revision == workload.status.revision || std::ssize(planning.plan.starts) == largest_step)
      continue;
    planning.plan.removals.push_back(replica);
    planning.plan.starts.push_back({.seat = replica->spec.seat});
  }
}

void roll(Planning& planning, const Workload& workload) {
  const Group& group = planning.group;
  const std::string& revision = workload.status.revision;
  if (tally(group.by_revision, revision) == group.active()) return;
  if (!group.successors.empty() || !group.stopping.empty() || tally(group.placed_unready_by_revision, revision) > 0)
    return;

  std::vector<const Replica*> outdated = in_victim_order(group, revision);
  std::erase_if(outdated, [&](const Replica* replica) { return replica->spec.revision == revision; });
  outdated.resize(std::min(outdated.size(), most_victims_tried));
  std::optional<Obstacle> first_obstacle;
  for (const Replica* old : outdated) {
    std::optional<Obstacle> obstacle = replace_one(planning, workload, *old);
    if (!obstacle) return;
    if (!first_obstacle) first_obstacle = std::move(obstacle);
  }
  if (first_obstacle) planning.plan.obstacles.push_back(std::move(*first_obstacle));
}

}  // namespace drover
