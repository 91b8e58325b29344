#pragma once

#include <limits>
#include <optional>

#include "cluster/transaction.hpp"
#include "controllers/workloads/summary.hpp"
#include "scheduler/rebalance.hpp"

namespace drover {

struct Reconciled {
  Summary summary;
  std::optional<Time> look_again;
  /// The turn stopped at its budget, with more to do at once.
  bool unfinished = false;
  /// It is unfinished because its Job has made way for the others in the queue.
  bool has_yielded = false;
};

/// Whether a seize first asks its victims' hooks. A trial cannot wait for them, and goes by what they have last said.
enum class VictimsHooks : std::uint8_t { passed_over, asked };

inline constexpr std::size_t no_budget = std::numeric_limits<std::size_t>::max();

/// The workload's next step: its reconciler decides what is wanted, and the scheduler answers its requests for nodes.
Plan plan_workload(const State& state, const Workload& workload, Time now, Seizing seizing = Seizing::allowed);

/// Carries out plans for one workload until one has no actions, or `budget` actions are done, and writes its status.
/// With no name it does so for the namespace's orphans. Left uncommitted, this is the dry run and `why`.
Reconciled reconcile(Transaction& transaction, const std::string& ns, const std::string& name,
                     std::size_t budget = no_budget, Seizing seizing = Seizing::allowed,
                     VictimsHooks hooks = VictimsHooks::passed_over);

/// Starts a successor on a better node for each replica that has one. Gives the workloads of which there is something
/// to say.
std::vector<Summary> rebalance(Transaction& transaction);
/// One workload's part of that. If there is something to say, it is added to `summaries`.
void rebalance_workload(Transaction& transaction, Rebalancer& rebalancer, const Workload& workload,
                        std::vector<Summary>& summaries, const Strings& chosen = {});

}  // namespace drover
