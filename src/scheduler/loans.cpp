#include "scheduler/loans.hpp"

#include <utility>

#include "lifecycle/state.hpp"
#include "state/guarantees.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

Resources charge_of_placed(const State& state, const Replica& replica) {
  return charge_for(state.revision_of(replica), replica.spec.memory_cap);
}

}  // namespace

Loans::Loans(const State& state, std::string ns, std::int64_t priority)
    : state_(state), ns_(std::move(ns)), priority_(priority) {
  for (const NodeView* node : state.nodes_by_load()) {
    for (const Replica* replica : node->stopping) stopping_[replica->meta.ns] += charge_of_placed(state, *replica);
  }
}

bool Loans::is_lent(const Replica& replica, std::span<const Replica* const> taken) const {
  const std::string& theirs = replica.meta.ns;
  // Priority 0 is never seized.
  if (!replica.spec.run || theirs == ns_ || priority_ == 0 || state_.priority_of(replica) != priority_) return false;
  const Amounts& guarantee = state_.limits_of(theirs).guarantee;
  if (guarantee.empty()) return true;
  const Workload* owner = state_.owner_of(replica);
  const Job* job = owner == nullptr ? nullptr : state_.job_of(*owner);
  const bool is_of_gang = job != nullptr && job->spec.nodes.has_value();
  Resources used = state_.used_in(theirs);
  if (const Resources* leaving = lookup(stopping_, theirs)) used -= *leaving;
  for (const Replica* other : taken) {
    if (other->meta.ns != theirs) continue;
    // The other rank's stop ends this one too.
    if (is_of_gang && state_.owner_of(*other) == owner) return true;
    used -= charge_of_placed(state_, *other);
  }
  return !is_within_guarantee(guarantee, used, charge_of_placed(state_, replica));
}

Time Loans::due(const Replica& replica, Time now) const {
  Time started = replica.spec.run.or_default().started;
  // The last release did not record when a replica started.
  if (started == Time()) started = is_started(replica) ? replica.meta.created : now;
  return started + state_.limits_of(replica.meta.ns).min_run_time;
}

}  // namespace drover
