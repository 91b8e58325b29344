// A rollout's phases: its steps, its end and its failure.

#include "reconcile/rollout/progress.hpp"

#include <algorithm>

#include "model/selector.hpp"
#include "reconcile/rollout/watch.hpp"

namespace drover {
namespace {

/// How long a failure waits for the log of the replica that is to blame.
constexpr Duration patience_for_log = 3s;
/// A deadline that is found this long past has passed while no server ran, so the nodes get time to report.
constexpr Duration sign_of_downtime = 10s;
constexpr Duration grace_after_downtime = 30s;

/// Under `per: node`, the members that count for a cordoned node.
std::int64_t count_cordoned(const ServicePlanning& planning, const Cohort& cohort) {
  if (planning.workload.spec.per != Per::node) return 0;
  return std::ranges::count_if(cohort.members(), [&](const Replica* replica) {
    return replica->is_placed() &&
           planning.state.node(replica->spec.node)->node->spec.availability == Availability::cordoned;
  });
}

/// By when the old replicas that are stopping should all have exited.
Time last_old_exit(const ServicePlanning& planning) {
  Time last;
  for (const Replica* replica : planning.group.stopping) {
    if (!replica->is_lost() && planning.is_outdated(*replica)) last = std::max(last, replica->spec.stop->latest_exit());
  }
  return last;
}

/// The replicas by what they run. Those on a lost node are left out, and so are old ones that count for a cordoned
/// node: they have their turn later, and are no fault of the new revision.
struct ReplicaCounts {
  std::int64_t ready = 0;
  std::int64_t ready_on_standby = 0;
  /// New ones that are not ready, and old ones whose successors start after them.
  std::int64_t coming = 0;
  std::int64_t old = 0;
  std::int64_t old_stopping = 0;

  explicit ReplicaCounts(const ServicePlanning& planning) {
    for (const auto& [traits, cohort] : planning.group.cohorts) {
      if (!traits.is_lost) add(planning, traits, cohort);
    }
    for (const auto& [stop, count] : planning.group.stopping_by_kind) {
      if (stop.is_lost || stop.revision == planning.state.revision_for(planning.workload, stop.share)) continue;
      old_stopping += count;
      if (stop.replace) coming += count;
    }
  }

  void add(const ServicePlanning& planning, const ReplicaTraits& traits, const Cohort& cohort) {
    if (planning.is_outdated(traits)) {
      if (!traits.is_standby) old += cohort.size() - count_cordoned(planning, cohort);
    } else if (traits.is_standby) {
      if (traits.passes_checks) ready_on_standby += cohort.size();
    } else if (traits.passes_checks) {
      ready += cohort.size();
    } else if (traits.is_placed) {
      coming += cohort.size();
    }
  }

  std::int64_t progress() const { return ready + ready_on_standby - old - old_stopping; }
};

const Replica* find_culprit(const ServicePlanning& planning, const ReplicaSet& among,
                            ReplicaReason reason = ReplicaReason::none) {
  const auto found = std::ranges::find_if(among, [&](const Replica* replica) {
    return !replica->is_stopping() && replica->is_placed() && !replica->status.ready && !replica->is_lost() &&
           !planning.is_outdated(*replica) && (reason == ReplicaReason::none || replica->status.reason == reason);
  });
  return found == among.end() ? nullptr : *found;
}

void fail_rollout(const ServicePlanning& planning, RolloutStatus& next, std::string reason, std::string message,
                  const Replica* culprit) {
  RolloutFailure failure{planning.workload.status.revision, planning.workload.meta.generation, std::move(reason),
                         std::move(message)};
  if (culprit != nullptr) {
    failure.replica = culprit->meta.name;
    failure.message += fmt::format("{} on {}: {}", culprit->meta.name, culprit->spec.node,
                                   culprit->status.message.empty() ? "it is not ready" : culprit->status.message);
  }
  next.phase = RolloutPhase::failing;
  next.until = planning.now + (culprit == nullptr ? 0s : patience_for_log);
  next.deadline = {};
  next.failure = std::move(failure);
}

void settle_failure(ServicePlanning& planning, RolloutStatus& next) {
  if (next.until > planning.now) return;
  const WorkloadSpec& spec = planning.workload.spec;
  const Labels& labels =
      planning.state.revision(planning.workload.meta.ns, next.stable).revision->spec.replica_template.labels;
  next.phase = RolloutPhase::failed;
  next.until = {};
  planning.plan.rolls_back = spec.rollout.on_failure == OnFailure::rollback && has_labels(labels, spec.selector);
}

void watch_deadline(ServicePlanning& planning, const ReplicaCounts& counts, RolloutStatus& next) {
  const Duration length = planning.workload.spec.rollout.deadline;
  // A timed step has its wait on top, and no more however often its replicas stumble.
  const Duration wait = next.phase == RolloutPhase::waiting ? next.until - planning.now : 0s;
  if (next.deadline == Time() || counts.progress() > next.progress) {
    next.progress = counts.progress();
    next.deadline = planning.now + wait + length;
  }
  if (next.phase != RolloutPhase::progressing) return;
  if (next.deadline > planning.now) return planning.plan.look_again_by(next.deadline);
  const Time due = std::max(next.deadline, last_old_exit(planning) + reservation_patience);
  if (due > planning.now) return planning.plan.look_again_by(due);
  if (planning.now - due > sign_of_downtime) {
    next.deadline = planning.now + grace_after_downtime;
    return;
  }
  std::string message = fmt::format("it made no progress for {}. ", format_duration(length));
  const Replica* culprit = find_culprit(planning, planning.group.all);
  if (culprit == nullptr && !planning.plan.blocked_reasons.empty())
    message += planning.plan.blocked_reasons.back().message;
  fail_rollout(planning, next, "Deadline", culprit == nullptr ? std::string(trim(message)) : message, culprit);
}

/// Enters `phase` while `holds`, and goes back to progressing if it does not. Gives whether it has held for `length`.
bool has_held(RolloutStatus& next, RolloutPhase phase, bool holds, std::optional<Duration> length, Time now) {
  if (!holds || next.phase != phase) next.until = holds && length ? now + *length : Time();
  next.phase = holds ? phase : RolloutPhase::progressing;
  if (next.until == Time() || next.until > now) return false;
  next.phase = RolloutPhase::progressing;
  next.until = {};
  return true;
}

void advance_phase(ServicePlanning& planning, const ReplicaCounts& counts, RolloutStatus& next) {
  const RolloutPolicy& policy = planning.workload.spec.rollout;
  const RolloutState& rollout_state = planning.rollout_state;
  const bool is_done = counts.old == 0 && counts.coming == 0 && rollout_state.displaced == 0 &&
                       (counts.ready > 0 || planning.plan.desired == 0);
  if (rollout_state.strategy == Strategy::canary) {
    const bool is_reached = is_done || (counts.ready >= rollout_state.limit && counts.coming == 0);
    if (has_held(next, RolloutPhase::waiting, is_reached, policy.steps[next.step].wait, planning.now)) {
      ++next.step;
      next.deadline = {};
    }
  } else if (rollout_state.strategy == Strategy::blue_green) {
    // A `blueGreen`'s own waits have no end in time. The strategy may have been another a moment ago.
    if (std::exchange(next.until, {}) != Time()) next.phase = RolloutPhase::progressing;
  } else if (has_held(next, RolloutPhase::verifying, is_done, next.is_rollback ? 0s : policy.verify, planning.now)) {
    const std::string& revision = planning.workload.status.revision;
    next = {.stable = revision,
            .previous = next.stable == revision ? next.previous : next.stable,
            .is_rollback = next.is_rollback,
            .keep_until = next.keep_until,
            .failure = next.failure,
            .watch = begin_watch(planning, next)};
  }
}

/// Puts a complete rollout back on trial, and fails it, if its replicas keep dying.
void watch_complete_rollout(ServicePlanning& planning, RolloutStatus& next) {
  const std::optional<RolloutWatch> before = std::exchange(next.watch, std::nullopt);
  if (!before) return;
  RolloutWatch watch = *before;
  const RolloutPolicy& policy = planning.workload.spec.rollout;
  if (watch.until <= planning.now || policy.watch == 0s) return;
  const std::optional<LateFailure> failure = check_watched_replicas(planning, watch);
  if (!failure) {
    next.watch = std::move(watch);
    return;
  }
  next.stable = std::exchange(next.previous, watch.earlier);
  next.step = policy.strategy == Strategy::blue_green ? switched_step : std::ssize(policy.steps);
  fail_rollout(planning, next, std::string(failure->reason), failure->message, failure->culprit);
}

void tell_of_wait(ServicePlanning& planning, const RolloutStatus& next) {
  std::vector<BlockedReason>& blocked_reasons = planning.plan.blocked_reasons;
  if (next.phase == RolloutPhase::failed && next.failure) {
    blocked_reasons.insert(blocked_reasons.begin(), {BlockedCause::rollout_failed,
                                                     "The rollout has failed: " + next.failure->message,
                                                     true,
                                                     {{Remedy::Action::undo}, {Remedy::Action::resume}}});
  } else if (planning.workload.spec.rollout.paused) {
    blocked_reasons.push_back({BlockedCause::paused, "The rollout is paused.", false, {{Remedy::Action::resume}}});
  } else if (next.phase == RolloutPhase::waiting) {
    blocked_reasons.push_back({BlockedCause::waiting,
                               next.until == Time()
                                   ? "The rollout waits to be promoted."
                                   : fmt::format("The rollout waits until {}.", format_time(next.until)),
                               false,
                               {{Remedy::Action::promote}}});
  }
}

}  // namespace

void count_rollout(ServicePlanning& planning) {
  RolloutStatus next = planning.workload.status.rollout;
  if (!next.is_on_trial()) return;
  const RolloutState& rollout_state = planning.rollout_state;
  const auto identities_besides = [&](std::int64_t others) {
    return std::max<std::int64_t>(planning.plan.desired - others, 0);
  };
  next.updated = std::min(std::max(next.updated, rollout_state.fresh), identities_besides(rollout_state.stale));
  next.outdated = std::min(std::max(next.outdated, rollout_state.stale), identities_besides(rollout_state.fresh));
  if (!same(next, planning.workload.status.rollout)) planning.plan.rollout = std::move(next);
}

void advance_rollout(ServicePlanning& planning) {
  const Workload& workload = planning.workload;
  RolloutStatus next = workload.status.rollout;
  if (!next.is_under_way()) {
    if (next.stable.empty() && ((planning.group.ready > 0 && ReplicaCounts(planning).ready > 0) ||
                                std::ranges::any_of(planning.group.idle, &Replica::is_done)))
      next.stable = workload.status.revision;
    watch_complete_rollout(planning, next);
  } else if (next.phase == RolloutPhase::failing) {
    settle_failure(planning, next);
  } else if (planning.rollout_state.is_halted) {
    next.deadline = next.until = {};
    if (next.phase != RolloutPhase::failed) next.phase = RolloutPhase::progressing;
  } else if (const Replica* culprit = find_culprit(planning, planning.group.troubled, ReplicaReason::crash_loop);
             culprit != nullptr && next.is_on_trial()) {
    fail_rollout(planning, next, std::string(name_of(ReplicaReason::crash_loop)), "", culprit);
  } else if (const Replica* exited = find_culprit(planning, planning.group.troubled, ReplicaReason::exited);
             exited != nullptr && next.is_on_trial()) {
    fail_rollout(planning, next, std::string(name_of(ReplicaReason::exited)), "", exited);
  } else {
    const ReplicaCounts counts(planning);
    advance_phase(planning, counts, next);
    const bool awaits_person = next.phase == RolloutPhase::waiting && next.until == Time();
    if (awaits_person) next.deadline = {};
    if (!awaits_person && next.is_on_trial() && next.step == workload.status.rollout.step)
      watch_deadline(planning, counts, next);
  }
  if (next.until != Time()) planning.plan.look_again_by(next.until);
  if (next.watch) planning.plan.look_again_by(next.watch->until);
  if (next.is_under_way()) tell_of_wait(planning, next);
  if (!same(next, workload.status.rollout)) planning.plan.rollout = std::move(next);
}

}  // namespace drover
