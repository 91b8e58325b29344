#include "decide/steps.hpp"

namespace drover {
namespace {

bool floor_allows_stopping(const WorkloadPlanning& planning, const Replica& replica) {
  // The floor creates nothing, so one above the count must not keep both sides of a handover.
  const std::int64_t floor = std::min(planning.floor, planning.shares.heads());
  return !replica.is_ready() || planning.group.ready - std::ssize(planning.plan.stops) > floor;
}

Obstacle held(Handover cause, Obstacle obstacle) {
  obstacle.message =
      fmt::format("The {} is held: {}.", cause == Handover::update ? "update" : "move", obstacle.message);
  return obstacle;
}

Obstacle held_by_floor(const WorkloadPlanning& planning, Handover cause, std::string_view because) {
  return held(cause,
              {"Floor", fmt::format("{}stopping a replica would go below the floor of {}", because, planning.floor),
               true, "lower the floor"});
}

/// Starts a successor beside `old` if it can, and otherwise says why `old` has to stop first.
std::optional<std::string> start_beside(WorkloadPlanning& planning, const Replica& old, Handover cause) {
  const std::string_view share = planning.shares.name_of(old);
  if (planning.state.holds_data(old)) return "its replicas write to disk";
  if (planning.shares.room_in(planning.shares.of(old)) < 1) return "atMost allows no extra replica";
  const Placer::Outcome outcome =
      planning.placer().place({planning.revision_for(share), 1, {}, planning.where(share), &old});
  if (outcome.refusal) return "there is no room for an extra replica";
  planning.plan.starts.push_back(
      {.node = outcome.nodes.front(), .share = std::string(share), .replaces = old.meta.name, .cause = cause});
  return std::nullopt;
}

/// Empty if the successor, which is not ready yet, is still wanted.
std::string_view reason_to_give_up(const WorkloadPlanning& planning, const Replica& successor, const Replica& old) {
  const Share& share = planning.shares.of(old);
  if (planning.is_outdated(successor)) return stop_reason(Handover::update);
  // Just when `shrink` would act, or a successor would be started and given up in turn without end.
  const bool is_excess = share.incumbents > share.wanted && planning.group.ready > planning.floor;
  if (is_excess || share.active > planning.workload.spec.at_most.value_or(share.active)) return "scaled down";
  if (const auto cause = successor.is_placed() ? cause_to_move(planning, successor) : std::nullopt;
      cause && successor.spec.node != old.spec.node)
    return stop_reason(*cause);
  const bool was_for_its_node = successor.spec.cause == Handover::loss || successor.spec.cause == Handover::drain;
  return was_for_its_node && old.is_ready() && !cause_to_move(planning, old)
             ? "the replica that it was to replace can stay"
             : "";
}

}  // namespace

std::string_view stop_reason(Handover cause) {
  constexpr std::array<std::string_view, 5> reasons{"replaced by a newer template", "its node was lost",
                                                    "its node is draining", "its placement no longer allows its node",
                                                    "moved to even out the nodes"};
  return reasons.at(static_cast<std::size_t>(cause));
}

bool is_calm(const WorkloadPlanning& planning) {
  const Group& group = planning.group;
  const auto is_lost = [](const Replica* replica) { return replica->is_lost(); };
  return std::ranges::all_of(group.successors, is_lost) && std::ranges::all_of(group.stopping, is_lost) &&
         count_current(planning.state, planning.workload, group.placed_unready_by_revision) == 0;
}

std::optional<Obstacle> begin_handover(WorkloadPlanning& planning, const Replica& old, Handover cause) {
  if (old.is_ready()) {
    const std::optional<std::string> must_stop_first = start_beside(planning, old, cause);
    if (!must_stop_first) return std::nullopt;
    const std::string_view where = planning.where(planning.shares.name_of(old));
    if (const auto refusal =
            planning.placer().place({planning.revision_for(where), 1, old.spec.seat, where, &old, true}).refusal)
      return held(cause, *refusal);
    if (!floor_allows_stopping(planning, old)) return held_by_floor(planning, cause, *must_stop_first + ", and ");
  }
  planning.plan.stops.push_back({&old, std::string(stop_reason(cause)), true});
  return std::nullopt;
}

void finish_handovers(WorkloadPlanning& planning) {
  const Group& group = planning.group;
  Plan& plan = planning.plan;
  const auto predecessor_of = [&](const Replica* successor) {
    return planning.state.get<Replica>(planning.workload.meta.ns, successor->spec.replaces);
  };
  std::ranges::copy_if(group.successors, std::back_inserter(plan.takeovers), [&](const Replica* successor) {
    const Replica* old = predecessor_of(successor);
    return old == nullptr || old->is_stopping() || !group.all.contains(old);
  });
  // Until they have taken over they are not counted, and the floor would seem lower than it is.
  if (!plan.takeovers.empty() || group.successors.empty()) return;
  // The same holds for those that are yet to be made. What is in their way is told when their own step comes.
  if (planning.shares.heads() < planning.floor) {
    const std::vector<Obstacle> told = plan.obstacles;
    grow(planning);
    plan.obstacles = told;
    if (!plan.starts.empty()) return;
  }
  for (const Replica* successor : group.successors) {
    const Replica* old = predecessor_of(successor);
    if (!successor->is_ready()) {
      if (const std::string_view reason = reason_to_give_up(planning, *successor, *old); !reason.empty())
        plan.stops.push_back({successor, std::string(reason)});
    } else if (floor_allows_stopping(planning, *old)) {
      plan.stops.push_back({old, std::string(stop_reason(successor->spec.cause))});
    } else {
      plan.obstacles.push_back(held_by_floor(planning, successor->spec.cause, ""));
    }
  }
}

}  // namespace drover
