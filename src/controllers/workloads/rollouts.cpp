#include "controllers/workloads/rollouts.hpp"

#include "cluster/access/attribution.hpp"
#include "cluster/events.hpp"
#include "cluster/fixed_parts.hpp"
#include "controllers/workloads/batches.hpp"
#include "controllers/workloads/image_pins.hpp"
#include "controllers/workloads/restarts.hpp"
#include "controllers/workloads/revisions.hpp"
#include "model/config.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

const Workload& latest_of(const Transaction& transaction, const Workload& workload) {
  return *transaction.state().get<Workload>(workload.meta.ns, workload.meta.name);
}

std::int64_t number_of(const State& state, const Workload& workload, const std::string& revision) {
  return state.revision(workload.meta.ns, revision).revision->spec.number;
}

void refresh_batches(Transaction& transaction, const Workload& workload) {
  for (const Batch* batch : transaction.state().batches_of(workload))
    refresh_batch(transaction, latest_of(transaction, workload), *batch);
}

void aim_at(Transaction& transaction, const Workload& workload, const std::string& revision, Direction direction) {
  const bool is_rollback = direction == Direction::back;
  const State& state = transaction.state();
  const ReplicaGroup& group = state.replicas_of(workload);
  const RolloutStatus& last = workload.status.rollout;
  RolloutStatus next{.phase = RolloutPhase::progressing,
                     .stable = last.stable,
                     .previous = last.previous,
                     .is_rollback = is_rollback || revision == last.stable,
                     .served = std::max(group.ready, last.served)};
  // With nothing running that has ever worked, there is nothing to protect or to go back to.
  const auto runs_nothing = [](const Replica* replica) {
    return !replica->is_placed() || (replica->status.has_failed_container() &&
                                     std::ranges::none_of(replica->status.containers, &ContainerStatus::running));
  };
  const bool is_blank = std::ranges::all_of(group.all, runs_nothing) && !last.is_under_way();
  if (last.stable.empty() || is_blank)
    next = {.previous = last.stable.empty() ? last.previous : last.stable, .is_rollback = is_rollback};
  if (next.is_under_way())
    record_event(transaction, workload, Severity::normal, next.is_rollback ? "RollingBack" : "RollingOut",
                 fmt::format("from revision {} to {}", number_of(state, workload, workload.status.revision),
                             number_of(state, workload, revision)));
  transaction.edit(workload, [&](Workload& changed) {
    changed.status.revision = revision;
    changed.status.rollout = std::move(next);
    // What failed with another template says little about this one.
    changed.status.failures.clear();
    changed.status.conditions.clear();
  });
  restart_dependents(transaction, workload);
}

/// Empty if the replicas should run what they do.
std::string revision_now_due(Transaction& transaction, const Workload& workload, const Needs& needs,
                             bool is_new_template) {
  const InputValues inputs = live_values(transaction.state(), workload.meta.ns, needs);
  const bool has_replicas = !transaction.state().replicas_of(workload).by_node.empty();
  for (const Input& input : needs.inputs) {
    const auto lack = input.is_login ? std::nullopt : lack_in(lookup(inputs.values, title_of(input)), input);
    if (!lack || is_new_template || !has_replicas || !workload.status.images.empty()) continue;
    // A Stack's Secrets go with it, before its replicas have stopped.
    if (!workload.meta.is_being_deleted())
      record_event(transaction, workload, Severity::warning, "MissingInput",
                   *lack + ", so the replicas keep the values that they have");
    return "";
  }
  RevisionSpec wanted{.replica_template = workload.full_template(),
                      .images = pins_for_next_revision(transaction.state(), workload, is_new_template)};
  if (const Revision* present = present_revision_of(transaction.state(), workload))
    wanted.restarts = present->spec.restarts;
  const std::string revision = ensure_revision(transaction, workload, std::move(wanted), inputs);
  return revision == workload.status.revision ? "" : revision;
}

void edit_spec(Transaction& transaction, const Workload& workload, const std::function<void(Workload&)>& change) {
  transaction.edit(workload, [&](Workload& next) {
    change(next);
    next.status.observed_generation = ++next.meta.generation;
  });
}

bool is_secret_value(const Input& input) { return input.kind == &Secret::info() && !input.is_login; }

/// The first thing that the revision requires of a Secret and that is no longer there, in words.
std::optional<std::string> lack_in_todays_secrets(const State& state, const Revision& revision) {
  const Needs& needs = state.revision(revision.meta.ns, revision.meta.name).needs;
  const InputValues today = live_values(state, revision.meta.ns, needs);
  for (const Input& input : needs.inputs) {
    if (!is_secret_value(input)) continue;
    if (std::optional<std::string> lack = lack_in(lookup(today.values, title_of(input)), input)) return lack;
  }
  return std::nullopt;
}

/// The Revision that is like `revision` but pins today's values of its Secrets, made now if need be. A required value
/// that has been deleted since stays as it was pinned.
const Revision& with_todays_secrets(Transaction& transaction, const Workload& workload, const Revision& revision) {
  const State& state = transaction.state();
  const Needs& needs = state.revision(revision.meta.ns, revision.meta.name).needs;
  const InputValues pinned = pinned_values(state, revision);
  InputValues wanted = live_values(state, revision.meta.ns, needs);
  for (const Input& input : needs.inputs) {
    if (input.is_login) continue;
    const std::string title = title_of(input);
    const NameMap<Bytes>* earlier = lookup(pinned.values, title);
    if (!is_secret_value(input)) {
      wanted.values.erase(title);
      if (const std::string* version = lookup(pinned.versions, title)) wanted.versions[title] = *version;
    }
    if (earlier != nullptr && (!is_secret_value(input) || lack_in(lookup(wanted.values, title), input)))
      wanted.values[title].insert(earlier->begin(), earlier->end());
  }
  const bool is_current = wanted.values == pinned.values;
  const std::string name =
      is_current ? revision.meta.name : ensure_revision(transaction, workload, revision.spec, wanted);
  return *state.get<Revision>(revision.meta.ns, name);
}

/// The Revision that is like `revision` but has the ids that its template would get if it were applied today, made now
/// if need be. Without this, an undo would give a user back a uid that an admin has taken from them.
Result<const Revision*> with_todays_ids(Transaction& transaction, const Workload& workload, const Revision& revision) {
  const State& state = transaction.state();
  Workload applied = workload;
  Template& pod = applied.spec.replica_template;
  pod = workload.without_defaults(revision.spec.replica_template);
  pod.run_as.reset();
  TRY(attribute_to_user(state, nullptr, applied, &workload));
  if (pod.run_as == revision.spec.replica_template.run_as) return &revision;
  RevisionSpec wanted = revision.spec;
  wanted.replica_template.run_as = pod.run_as;
  const std::string name = ensure_revision(transaction, workload, std::move(wanted), pinned_values(state, revision));
  return state.get<Revision>(workload.meta.ns, name);
}

/// Gives the workload the template and the values of one of its Revisions, which its replicas then go back to.
void go_back_to(Transaction& transaction, const Workload& workload, const Revision& revision) {
  const State& state = transaction.state();
  aim_at(transaction, latest_of(transaction, workload), revision.meta.name, Direction::back);
  edit_spec(transaction, workload, [&](Workload& next) {
    next.spec.replica_template = next.without_defaults(revision.spec.replica_template);
    next.spec.rollout.paused = false;
    // Only a further change of a Secret or a ConfigMap takes it off the values that the Revision pins.
    next.status.inputs = live_versions(state, next.meta.ns, state.revision(next.meta.ns, revision.meta.name).needs);
  });
  refresh_batches(transaction, workload);
}

Result<const Revision*> revision_to_undo_to(const State& state, const Workload& workload,
                                            std::optional<std::int64_t> number) {
  const RolloutStatus& rollout = workload.status.rollout;
  const bool is_away = !rollout.stable.empty() && rollout.stable != workload.status.revision;
  for (const Revision* revision : revisions_of(state, workload)) {
    const bool is_meant =
        number ? revision->spec.number == number : revision->meta.name == (is_away ? rollout.stable : rollout.previous);
    if (is_meant && !revision->spec.is_amended) return revision;
  }
  if (number)
    return fail(Code::not_found, "{} has no revision {}; see drover rollout history", workload.title(), *number);
  return fail(Code::not_found, "{} has no earlier revision that has worked; name one with --to", workload.title());
}

}  // namespace

void observe_changes(Transaction& transaction, const Workload& workload, Direction direction) {
  const State& state = transaction.state();
  const WorkloadStatus& status = workload.status;
  const bool is_edited = status.observed_generation != workload.meta.generation;
  const Job* job = state.job_of(workload);
  bool has_new_inputs = false;
  // A Job's replicas all read the same values.
  if (!workload.spec.is_manual() && (job == nullptr || job->status.started == Time())) {
    const RevisionView* present =
        status.revision.empty() ? nullptr : &state.revision(workload.meta.ns, status.revision);
    const bool is_new_template =
        present == nullptr || (is_edited && !same(present->revision->spec.replica_template, workload.full_template()));
    if (is_new_template || !status.images.empty() ||
        live_versions(state, workload.meta.ns, present->needs) != status.inputs) {
      const Needs needs = needs_of(workload.spec.replica_template);
      if (const std::string due = revision_now_due(transaction, workload, needs, is_new_template); !due.empty())
        aim_at(transaction, workload, due, direction);
      transaction.edit(workload, [&](Workload& next) {
        next.status.inputs = live_versions(state, next.meta.ns, needs);
        next.status.images.clear();
      });
      has_new_inputs = true;
    }
  }
  if (has_new_inputs || is_edited) refresh_batches(transaction, workload);
  if (!is_edited) return;
  transaction.edit(workload, [](Workload& next) {
    next.status.observed_generation = next.meta.generation;
    if (!next.status.rollout.is_under_way()) next.status.rollout.failure.reset();
    // Whoever waits for this generation must not be shown how long the last one was stuck.
    next.status.conditions.clear();
  });
}

void take_up_live_values(Transaction& transaction, const Workload& workload, Direction direction) {
  const bool may_lag = workload.spec.mode == Mode::managed && workload.status.rollout.is_rollback;
  observe_changes(transaction,
                  may_lag ? transaction.edit(workload, [](Workload& next) { next.status.inputs.clear(); }) : workload,
                  direction);
}

void roll_forward_to(Transaction& transaction, const Workload& workload, const std::string& revision) {
  aim_at(transaction, workload, revision, Direction::forward);
  refresh_batches(transaction, workload);
}

void roll_back(Transaction& transaction, const Workload& workload) {
  const RolloutStatus& failed = workload.status.rollout;
  const Revision& target =
      with_todays_secrets(transaction, workload, *transaction.state().get<Revision>(workload.meta.ns, failed.stable));
  if (target.meta.name == workload.status.revision)
    return record_event(transaction, workload, Severity::warning, "NotRolledBack",
                        fmt::format("only Secrets have changed, and old ones are never brought back by themselves; "
                                    "mend them, or run: drover rollout undo {} --secrets",
                                    workload.meta.name));
  go_back_to(transaction, workload, target);
  transaction.edit(workload, [&](Workload& next) { next.status.rollout.failure = failed.failure; });
}

Result<> check_rolls(const Workload& workload) {
  if (workload.spec.mode != Mode::managed)
    return fail(Code::conflict, "{} is of {}, so it has no rollouts", workload.title(),
                workload.spec.is_job() ? "a Job" : "docker run");
  if (workload.meta.is_being_deleted()) return fail(Code::conflict, "{} is being deleted", workload.title());
  return {};
}

void set_rollout(Transaction& transaction, const Workload& workload, const RolloutStatus& next) {
  const RolloutStatus& last = workload.status.rollout;
  const auto tell = [&](Severity severity, std::string_view reason, std::string_view words) {
    record_event(
        transaction, workload, severity, reason,
        fmt::format("revision {} {}", number_of(transaction.state(), workload, workload.status.revision), words));
  };
  if (next.phase != last.phase && next.phase == RolloutPhase::failing && next.failure)
    tell(Severity::warning, "RolloutFailed", "has failed: " + next.failure->message);
  if (workload.spec.rollout.strategy == Strategy::blue_green && next.step == switched_step && last.step != next.step &&
      last.is_under_way())
    tell(Severity::normal, "Switched", "has the traffic");
  transaction.edit(workload, [&](Workload& changed) { changed.status.rollout = next; });
  if (!last.is_under_way() || next.is_under_way()) return;
  tell(Severity::normal, "RolledOut", "runs everywhere");
  refresh_batches(transaction, workload);
}

Result<> undo_rollout(Transaction& transaction, const Workload& workload, std::optional<std::int64_t> number,
                      UndoSecrets secrets) {
  TRY(check_rolls(workload));
  TRY_LET(revision, revision_to_undo_to(transaction.state(), workload, number));
  if (revision->meta.name == workload.status.revision)
    return fail(Code::conflict, "{} is at revision {} already", workload.title(), revision->spec.number);
  if (!has_labels(revision->spec.replica_template.labels, workload.spec.selector))
    return fail(Code::conflict, "the labels of revision {} do not match the selector of {}", revision->spec.number,
                workload.title());
  const bool keeps_secrets = secrets == UndoSecrets::keep_todays;
  if (const auto lack = keeps_secrets ? lack_in_todays_secrets(transaction.state(), *revision) : std::nullopt)
    return fail(Code::conflict, "revision {} cannot run with today's Secrets, since {}; --secrets brings back its own",
                revision->spec.number, *lack);
  const Revision& target = keeps_secrets ? with_todays_secrets(transaction, workload, *revision) : *revision;
  if (target.meta.name == workload.status.revision)
    return fail(Code::conflict,
                "revision {} of {} differs only in its Secrets; --secrets brings those back, and --to names another",
                revision->spec.number, workload.title());
  TRY_LET(attributed, with_todays_ids(transaction, workload, target));
  if (attributed->meta.name == workload.status.revision)
    return fail(Code::conflict, "{} runs revision {} already, under today's uid and gid; --to names another",
                workload.title(), revision->spec.number);
  go_back_to(transaction, workload, *attributed);
  if (const Result<> fits = check_own_rules(latest_of(transaction, workload)); !fits)
    return fail(Code::conflict, "revision {} does not go with the rest of {}: {}", revision->spec.number,
                workload.title(), fits.error().message);
  return {};
}

Result<> pause_rollout(Transaction& transaction, const Workload& workload) {
  TRY(check_rolls(workload));
  if (!workload.spec.rollout.paused)
    edit_spec(transaction, workload, [](Workload& next) { next.spec.rollout.paused = true; });
  return {};
}

Result<> resume_rollout(Transaction& transaction, const Workload& workload) {
  TRY(check_rolls(workload));
  const bool has_failed = workload.status.rollout.phase == RolloutPhase::failed;
  if (!has_failed && !workload.spec.rollout.paused) {
    take_up_live_values(transaction, workload);
    return {};
  }
  edit_spec(transaction, workload, [&](Workload& next) {
    next.spec.rollout.paused = false;
    next.status.conditions.clear();
    if (!has_failed) return;
    next.status.rollout.phase = RolloutPhase::progressing;
    next.status.rollout.failure.reset();
  });
  return {};
}

Result<> promote_rollout(Transaction& transaction, const Workload& workload, Promotion how_far) {
  TRY(check_rolls(workload));
  const RolloutPolicy& policy = workload.spec.rollout;
  const RolloutStatus& rollout = workload.status.rollout;
  const std::int64_t steps = policy.auto_promote ? std::ssize(policy.steps) : promoted_step;
  if (policy.paused || rollout.phase == RolloutPhase::failed || rollout.phase == RolloutPhase::failing)
    return fail(Code::conflict, "the rollout of {} {}; resume it first", workload.title(),
                policy.paused ? "is paused" : "has failed");
  if (!rollout.is_on_trial() || rollout.step >= steps)
    return fail(Code::conflict, "{} has no rollout with a step to promote", workload.title());
  edit_spec(transaction, workload, [&](Workload& next) {
    next.status.rollout.step = how_far == Promotion::all_steps ? steps : rollout.step + 1;
    next.status.rollout.phase = RolloutPhase::progressing;
    next.status.rollout.until = next.status.rollout.deadline = {};
  });
  return {};
}

}  // namespace drover
