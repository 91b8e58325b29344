#pragma once

#include <optional>

#include "model/stack.hpp"
#include "state/state.hpp"

namespace drover::catalog {

/// What the catalogs have now for a Stack that follows its entry.
struct UpgradeOffer {
  std::string version;
  /// Stands for the copies of all its entries.
  std::string digest;
  /// Some entry is from a catalog that a project can change.
  bool is_projects = false;
};

/// Nothing if the Stack is up to date. An error says why it does not follow.
Result<std::optional<UpgradeOffer>> upgrade_offered_to(const State& state, const Stack& stack,
                                                       const AutoUpgrade& policy);

/// When the window next opens, which is `now` while it is open.
Time window_opens(const AutoUpgrade& policy, Time now);

/// How some work, or some backups, have turned out.
struct Trial {
  /// Why it has failed. Empty if it has not.
  std::string failure;
  /// What it still waits for. Empty if it is over.
  std::string awaited;
  /// All of that is ready, and is only being watched for a late failure.
  bool is_only_watched = true;

  bool is_late_by(Time deadline, Time now) const { return !is_only_watched && deadline <= now; }
};

/// Of the Stack's Workloads and Jobs. Only what has gone wrong from `since` on is a failure.
Trial trial_of_work(const State& state, const Stack& stack, Time since);

/// The Stack's Volumes that some BackupTarget is to back up.
std::vector<const Volume*> volumes_to_back_up(const State& state, const Stack& stack);

/// Of the backups of those that were asked for at `since`.
Trial trial_of_backups(const State& state, const Stack& stack, Time since);

}  // namespace drover::catalog
