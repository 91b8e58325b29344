
#include "reconcile/service/replacement.hpp"

namespace drover {
namespace {

PlacementRequest request_for_successor(const ServicePlanning& planning, const Replica& old, ReplacementCause cause) {
  PlacementRequest request = cause == ReplacementCause::update ? planning.request(planning.shares.name_of(old), 1)
                                                               : planning.request_like(old, 1);
  request.succeeds = &old;
  request.takes_spare_at = planning.takes_spare_at();
  return request;
}

std::optional<std::string> why_never_beside(const ServicePlanning& planning, const Replica& old) {
  if (planning.state.holds_data(old)) return "its replicas write to disk";
  if (planning.workload.spec.is_ordinal()) return "its replicas keep their names";
  return std::nullopt;
}

void add_successor(ServicePlanning& planning, const PlacementRequest& request, const Replica& old,
                   PlacementResult& outcome, std::size_t at, ReplacementCause cause) {
  planning.plan.starts.push_back({.node = outcome.nodes[at],
                                  .share = std::string(planning.shares.name_of(old)),
                                  .replaces = old.meta.name,
                                  .cause = cause,
                                  .awaits = std::move(outcome.awaited[at]),
                                  .revision = request.revision.revision->meta.name});
}

}  // namespace

bool floor_allows_stopping(const ServicePlanning& planning, const Replica& replica) {
  // The floor creates nothing, so one above the count must not keep both sides of a replacement.
  const std::int64_t floor = std::min(planning.floor, planning.shares.heads());
  return !replica.is_ready() || planning.group.ready - std::ssize(planning.plan.stops) > floor;
}

BlockedReason held_by_floor(const ServicePlanning& planning, ReplacementCause cause, std::string_view because) {
  return held(cause, {BlockedCause::floor,
                      fmt::format("{}stopping a replica would go below the floor of {}", because, planning.floor),
                      true,
                      {Remedy::floor_of(std::min(planning.floor, planning.group.ready) - 1)}});
}

bool previous_replacement_is_ready(const ServicePlanning& planning) {
  const ReplicaGroup& group = planning.group;
  const auto is_taking_over = [](const ReplicaTraits& traits) {
    return traits.is_successor && !traits.is_lost && !traits.is_standby;
  };
  return group.count_where(is_taking_over) == 0 && std::ranges::all_of(group.stopping, &Replica::is_lost) &&
         count_current(planning.state, planning.workload, group.placed_unready_by_revision) == 0;
}

BlockedReason held(ReplacementCause cause, BlockedReason blocked_reason) {
  blocked_reason.message =
      fmt::format("The {} is held: {}.", cause == ReplacementCause::update ? "update" : "move", blocked_reason.message);
  return blocked_reason;
}

std::optional<std::string> start_beside(ServicePlanning& planning, Scheduler& scheduler, const Replica& old,
                                        ReplacementCause cause) {
  if (std::optional<std::string> why = why_never_beside(planning, old)) return why;
  if (planning.room_left_in(planning.shares.name_of(old)) < 1) return "atMost allows no extra replica";
  const PlacementRequest request = request_for_successor(planning, old, cause);
  PlacementResult outcome = scheduler.place(request);
  if (outcome.refusal)
    return outcome.refusal->cause == BlockedCause::no_room ? "there is no room for an extra replica"
                                                           : outcome.refusal->message;
  add_successor(planning, request, old, outcome, 0, cause);
  return std::nullopt;
}

void update_beside(ServicePlanning& planning, Scheduler& scheduler, std::span<const Replica* const> olds) {
  std::map<std::string_view, std::vector<const Replica*>> by_share;
  for (const Replica* old : olds) {
    if (planning.workload.spec.is_auto()) {
      // Which nodes fit depends on the predecessor, and there are two at most.
      start_beside(planning, scheduler, *old, ReplacementCause::update);
    } else if (!why_never_beside(planning, *old)) {
      by_share[planning.shares.name_of(*old)].push_back(old);
    }
  }
  for (const auto& [share, alike] : by_share) {
    PlacementRequest request = planning.request(share, std::min(std::ssize(alike), planning.room_left_in(share)));
    if (request.count < 1) continue;
    request.takes_spare_at = planning.takes_spare_at();
    PlacementResult outcome = scheduler.place(request);
    for (std::size_t at = 0; at < outcome.nodes.size(); ++at)
      add_successor(planning, request, *alike[at], outcome, at, ReplacementCause::update);
  }
}

std::optional<BlockedReason> stop_first(ServicePlanning& planning, Scheduler& scheduler, const Replica& old,
                                        ReplacementCause cause, std::string_view because) {
  if (old.is_ready()) {
    PlacementRequest request = request_for_successor(planning, old, cause);
    request.identity_slot = old.spec.identity_slot;
    request.after_its_exit = true;
    if (auto refusal = scheduler.place(request).refusal) {
      if (planning.workload.spec.per == Per::node) refusal->message += fmt::format(" ({})", old.spec.node);
      return held(cause, *refusal);
    }
    if (!floor_allows_stopping(planning, old))
      return held_by_floor(planning, cause, because.empty() ? "" : fmt::format("{}, and ", because));
  }
  planning.plan.stops.push_back({&old, stop_cause(cause), true});
  return std::nullopt;
}

}  // namespace drover
