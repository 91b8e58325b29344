#pragma once

#include "plan/shares.hpp"
#include "state/dependencies.hpp"

namespace drover {

/// Where a workload's rollout stands. It costs what is in motion, and nothing that grows with what is at rest.
struct RolloutState {
  RolloutState(const State& state, const Workload& workload, const Shares& shares);

  /// The strategy that holds now. A canary's steps are only for a revision on trial.
  Strategy strategy = Strategy::rolling;
  /// Of the heads, those that have the new revision or are on their way to it, and the rest.
  std::int64_t fresh = 0;
  std::int64_t stale = 0;
  /// How many may be fresh for now.
  std::int64_t limit = std::numeric_limits<std::int32_t>::max();
  /// How many fewer have a node than served when a rollout on trial began.
  std::int64_t displaced = 0;
  /// What the first replica of the new revision waits for.
  std::optional<UnmetDependency> unmet_dependency;
  /// The rollout is paused, has failed, or is held up.
  bool is_halted = false;
  /// No replica of the new revision is placed, since old ones that must not run beside it are still there.
  bool holds_back_new = false;

  std::int64_t allowance() const { return is_halted ? 0 : std::max<std::int64_t>(limit - fresh, 0); }
};

/// What a replica runs that takes the place of `old` for any cause but an update.
const std::string& revision_after(const State& state, const Workload& workload, const Replica& old);

}  // namespace drover
