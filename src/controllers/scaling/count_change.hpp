#pragma once

#include "cluster/access/authorship.hpp"
#include "controllers/hooks/consulting.hpp"
#include "controllers/workloads/summary.hpp"
#include "model/scale_request.hpp"

namespace drover {

/// One change of a count, for one step of a ScaleRequest. What it does is added to the request's status.
struct CountChangeStep {
  Transaction& transaction;
  const std::string& ns;
  const ScaleItem& item;
  Directives directives;
  bool queues;
  ScaleStep& step;
  ScaleStatus& status;
  Author author;
  /// Why the step did less than it was asked to.
  std::string shortfall;
  /// Null if the step cannot wait for a victims' hook.
  Consultation* consultation = nullptr;

  const State& state() const { return transaction.state(); }
  /// The step's workloads that are still there.
  std::vector<const Workload*> workloads() const;
  void note(ScaleActionType type, const Replica& replica);
  void note_lowered(const Workload& workload);
  void note_seizures(const Summary& summary);
};

/// Each commits only what can be done, and says how much that is, counted as the workload's `per` does.
std::int64_t scale_up(CountChangeStep& turn, std::int64_t count);
std::int64_t scale_down(CountChangeStep& turn, std::int64_t count);

/// The `app` of the workload that the item would start in place of adding to this one. Empty if it starts none.
std::string new_app(const ScaleItem& item, const Workload& workload);

}  // namespace drover
