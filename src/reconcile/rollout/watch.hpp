#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// The watch that follows the end of the rollout `ending`. Nothing if it is turned off, or if a rollback would change
/// nothing, as after a restart or a change of Secrets alone.
std::optional<RolloutWatch> begin_watch(const ServicePlanning& planning, const RolloutStatus& ending);

struct LateFailure {
  std::string_view reason;
  std::string message;
  const Replica* culprit = nullptr;
};

/// Updates `watch` from the replicas that were there when the rollout was complete. The revision has failed if at least
/// half of them keep restarting, have exited for good or stay unready, so that one bad node or one reboot rolls nothing
/// back.
std::optional<LateFailure> check_watched_replicas(ServicePlanning& planning, RolloutWatch& watch);

}  // namespace drover
