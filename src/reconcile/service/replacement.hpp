#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Starts a successor beside `old`, and reserves its room. Otherwise gives why there can be none.
std::optional<std::string> start_beside(ServicePlanning& planning, Scheduler& scheduler, const Replica& old,
                                        ReplacementCause cause);
/// Starts an updated successor beside each of `olds` that can have one, with one request for each share.
void update_beside(ServicePlanning& planning, Scheduler& scheduler, std::span<const Replica* const> olds);
/// Stops `old`, so that its successor starts after it, if that will then fit and the floor allows it. `because` says
/// why the successor could not start beside it, or is empty.
std::optional<BlockedReason> stop_first(ServicePlanning& planning, Scheduler& scheduler, const Replica& old,
                                        ReplacementCause cause, std::string_view because);

/// A move that stops a replica first waits for this, so that a bad node or revision takes down at most one.
bool previous_replacement_is_ready(const ServicePlanning& planning);
/// The stops that are in the plan already count against the floor too.
bool floor_allows_stopping(const ServicePlanning& planning, const Replica& replica);

/// Words a reason as what holds up an update or a move.
BlockedReason held(ReplacementCause cause, BlockedReason blocked_reason);
BlockedReason held_by_floor(const ServicePlanning& planning, ReplacementCause cause, std::string_view because);

}  // namespace drover
