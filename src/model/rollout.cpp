#include "model/rollout.hpp"

#include "model/hook_url.hpp"

namespace drover {
namespace {

void check_strategy(const RolloutPolicy& policy, ValidationErrors& faults) {
  const RolloutPolicy usual;
  const auto only_for = [&](bool fits, std::string_view field, bool is_given) {
    if (is_given && !fits) faults.add(field, fmt::format("it means nothing with {}", name_of(policy.strategy)));
  };
  const bool is_gradual = policy.strategy == Strategy::rolling || policy.strategy == Strategy::canary;
  only_for(is_gradual, "surge", policy.surge != usual.surge);
  only_for(is_gradual, "unavailable", policy.unavailable != usual.unavailable);
  only_for(is_gradual, "rollback", policy.rollback.has_value());
  only_for(policy.strategy == Strategy::canary, "steps", !policy.steps.empty());
  only_for(policy.strategy == Strategy::blue_green, "autoPromote", !policy.auto_promote);
  only_for(policy.strategy == Strategy::blue_green, "keep", policy.keep != usual.keep);
  if (policy.surge.number == 0 && policy.unavailable.number == 0)
    faults.add("surge", "with this and unavailable both 0, no replica could ever be replaced");
  if (policy.strategy == Strategy::canary && policy.steps.empty())
    faults.add("steps", "a canary needs at least one, such as {replicas: 1}");
  if (policy.deadline <= policy.verify) faults.add("deadline", "it must be longer than verify");
  for (std::size_t i = 1; i < policy.steps.size(); ++i) {
    const CountOrPercent& before = policy.steps[i - 1].replicas;
    const CountOrPercent& next = policy.steps[i].replicas;
    if (before.is_percent == next.is_percent && next.number < before.number)
      faults.add(fmt::format("steps[{}].replicas", i), "it is below that of the step before");
  }
}

}  // namespace

void CanaryStep::describe(Fields<CanaryStep>& fields) {
  fields.add("replicas", &CanaryStep::replicas, "How many in all run the new revision by its end. It is rounded up.")
      .required()
      .check([](const CountOrPercent& size) {
        return size.number == 0 || (size.is_percent && size.number > 100)
                   ? FieldError("it must be at least 1, and at most 100%")
                   : std::nullopt;
      });
  fields.add("wait", &CanaryStep::wait, "How long they must stay ready. Default: until `drover rollout promote`.");
}

void RollbackPace::describe(Fields<RollbackPace>& fields) {
  fields.add("surge", &RollbackPace::surge, "In place of the rollout's.");
  fields.add("unavailable", &RollbackPace::unavailable, "In place of the rollout's.");
}

void RolloutPolicy::describe(Fields<RolloutPolicy>& fields) {
  fields.add("strategy", &RolloutPolicy::strategy, "How a new revision takes over.");
  fields.add("surge", &RolloutPolicy::surge, "How many extra replicas there may be at once. It is rounded up.");
  fields.add("unavailable", &RolloutPolicy::unavailable,
             "How many may be stopped before their successors are ready. It is rounded down.");
  fields.add("steps", &RolloutPolicy::steps, "For `canary`. After the last, the rest are replaced.");
  fields.add("autoPromote", &RolloutPolicy::auto_promote,
             "For `blueGreen`: if false, traffic switches only on `drover rollout promote`. Default: true.");
  fields.add("keep", &RolloutPolicy::keep, "For `blueGreen`: how long the old set runs on after the switch.");
  fields.add("verify", &RolloutPolicy::verify, "How long all must stay ready at the end, for it to be complete.");
  fields.add("watch", &RolloutPolicy::watch,
             "How long after it is complete it still fails if its replicas keep dying. `0s` turns that off.");
  fields.add("deadline", &RolloutPolicy::deadline, "It fails after this long without progress.");
  fields.add("onFailure", &RolloutPolicy::on_failure, "Go back to the last revision that worked, or stay as it is.");
  fields.add("paused", &RolloutPolicy::paused, "No further replica is given the new revision.");
  fields.add("rollback", &RolloutPolicy::rollback, "How fast it goes back. Default: as it goes forward.");
  fields.add("sharesData", &RolloutPolicy::shares_data,
             "A successor may start beside its predecessor even though both write to the same data.");
  fields.rule(check_strategy);
}

void RolloutFailure::describe(Fields<RolloutFailure>& fields) {
  fields.add("revision", &RolloutFailure::revision, "The one that failed.");
  fields.add("generation", &RolloutFailure::generation, "The workload's, when it did.");
  fields.add("reason", &RolloutFailure::reason,
             "CrashLoop, Exited, Deadline, or after it was complete, Restarting or NotReady.");
  fields.add("message", &RolloutFailure::message, "For people.");
  fields.add("replica", &RolloutFailure::replica, "The one to blame, if there is one.");
  fields.add("log", &RolloutFailure::log, "The last lines that it wrote.");
}

void RolloutWatch::describe(Fields<RolloutWatch>& fields) {
  fields.add("since", &RolloutWatch::since, "When the rollout was complete.");
  fields.add("until", &RolloutWatch::until, "When it can no longer fail.");
  fields.add("restarts", &RolloutWatch::restarts, "The restarts that its replicas had by then, which do not count.");
  fields.add("unreadySince", &RolloutWatch::unready_since, "Since when half of them have been failing their checks.");
  fields.add("earlier", &RolloutWatch::earlier, "What `previous` becomes again if it fails.");
}

void RolloutStatus::describe(Fields<RolloutStatus>& fields) {
  fields.add("phase", &RolloutStatus::phase, "Waiting: for a step's time, or for `promote`.").always();
  fields.add("stable", &RolloutStatus::stable, "The Revision of the last rollout that was complete.");
  fields.add("previous", &RolloutStatus::previous, "That of the one before.");
  fields.add("rollback", &RolloutStatus::is_rollback, "It goes back to an earlier Revision, with no steps.");
  fields.add("step", &RolloutStatus::step,
             "How many of a canary's steps are over. For `blueGreen`, 1 once promoted and 2 once switched.");
  fields.add("until", &RolloutStatus::until, "When the phase ends by itself.");
  fields.add("deadline", &RolloutStatus::deadline, "When it fails, unless it makes progress.");
  fields.add("keepUntil", &RolloutStatus::keep_until, "When the old set of a `blueGreen` goes.");
  fields.add("served", &RolloutStatus::served, "How many were ready when it began. It is not complete with fewer.");
  fields.add("progress", &RolloutStatus::progress, "The most new replicas that have been ready, less the old ones.");
  fields.add("updated", &RolloutStatus::updated, "How many replicas it has given the new revision.");
  fields.add("outdated", &RolloutStatus::outdated, "How many it has not. One that goes is made again from the old.");
  fields.add("failure", &RolloutStatus::failure, "Why it failed. It stays until the workload is next changed.");
  fields.add("watch", &RolloutStatus::watch, "Set while a complete rollout can still fail, and go back to `previous`.");
}

void VictimPolicy::describe(Fields<VictimPolicy>& fields) {
  fields.add("policy", &VictimPolicy::order, "Which go first, among those that are ready and not marked busy.");
  fields.add("hook", &VictimPolicy::hook, "A URL that is asked which go.").check(check_hook_url);
  fields.add("timeout", &VictimPolicy::timeout, "How long the hook has to answer.");
  fields.rule([](const VictimPolicy& policy, ValidationErrors& faults) {
    if (policy.hook.empty() && policy.timeout != VictimPolicy().timeout)
      faults.add("timeout", "it means nothing without a hook");
    if (policy.timeout == 0s) faults.add("timeout", "it must be more than nothing");
  });
}

void VictimChoice::describe(Fields<VictimChoice>& fields) {
  fields.add("count", &VictimChoice::count, "How many the hook is asked for.");
  fields.add("askedAt", &VictimChoice::asked, "When.");
  fields.add("settled", &VictimChoice::is_settled, "It has answered, or has failed to.");
  fields.add("names", &VictimChoice::names, "Those that it chose.");
  fields.add("reason", &VictimChoice::occasion, "Why replicas are to go.");
  fields.add("candidates", &VictimChoice::candidates, "Those that it is to choose from, until it has.");
}

}  // namespace drover
