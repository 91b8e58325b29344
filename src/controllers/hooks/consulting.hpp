#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cluster/transaction.hpp"
#include "controllers/workloads/summary.hpp"
#include "model/workload.hpp"

namespace drover {

/// The hook of a victim is given this long, whatever its own timeout, so that it cannot hold up more urgent work.
inline constexpr Duration seize_patience = 1s;

/// What has to be asked, or awaited, before some replicas may go.
struct Consultation {
  struct Question {
    std::string ns;
    std::string workload;
    VictimChoice choice;
  };

  std::vector<Question> questions;
  /// When to go on without an answer. Nothing if there is no need to wait.
  std::optional<Time> until;

  /// Notes that `count` of the workload's `candidates` are to go, and that its hook has `patience` to say which.
  void add(const Workload& workload, VictimOccasion occasion, std::span<const Replica* const> candidates,
           std::int64_t count, Time now, Duration patience);
  /// Writes the questions into their workloads, where `VictimHooks` finds them.
  void ask(Transaction& transaction) const;
};

/// Whether some victim's workload has a hook.
bool has_hooked_victim(const State& state, std::span<const Summary::Seized> seizures);

/// For `seizures` by `claimant` that were made on trial, and have been rolled back.
Consultation consult_about(const State& state, const Workload& claimant, std::span<const Summary::Seized> seizures,
                           Time now);

}  // namespace drover
