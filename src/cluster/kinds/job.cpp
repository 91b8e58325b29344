#include <algorithm>
#include <memory>

#include "cluster/access/hidden_variables.hpp"
#include "cluster/access/reach.hpp"
#include "cluster/access/tenant_terms.hpp"
#include "cluster/fixed_parts.hpp"
#include "cluster/kinds/job_admission.hpp"
#include "cluster/kinds/registry.hpp"
#include "cluster/kinds/upload.hpp"
#include "cluster/kinds/work.hpp"
#include "cluster/network/network_policies.hpp"
#include "model/image_list.hpp"
#include "state/queue_places.hpp"

namespace drover {
namespace {

/// The kinds that a Job makes: its Workload, and the Jobs of its schedule.
bool is_made_by_jobs(const Object& object) { return object.as<Job>() != nullptr || object.as<Workload>() != nullptr; }

/// How many of an array's indexes run at once may change while it runs.
bool has_same_indexes(const JobSpec& one, const JobSpec& other) {
  return one.array.value_or(JobArray()).indexes == other.array.value_or(JobArray()).indexes;
}

bool calls_for_another_run(const Job& current, const JobSpec& next) {
  const JobSpec& spec = current.spec;
  return next.reruns && !next.schedule &&
         (!same(spec.replica_template, next.replica_template) || spec.parallelism != next.parallelism ||
          spec.wanted() != next.wanted() || spec.after != next.after || !has_same_indexes(spec, next) ||
          spec.nodes != next.nodes);
}

bool comes_after(const State& state, const Job& job, const Job& other, std::set<const Job*>& seen) {
  return std::ranges::any_of(job.spec.after, [&](const std::string& name) {
    const auto* earlier = state.get<Job>(job.meta.ns, name);
    return earlier == &other || (earlier != nullptr && earlier->status.phase == JobPhase::waiting &&
                                 seen.insert(earlier).second && comes_after(state, *earlier, other, seen));
  });
}

/// The checks for a Job that has yet to start, or that has a schedule.
void check_can_start(const State& state, const Job& job, ValidationErrors& faults) {
  check_volume_group(state, job.meta.ns, needs_of(job.spec.replica_template), faults);
  if (const auto* taken = state.get<Workload>(job.meta.ns, job.workload_name());
      taken != nullptr && !job.spec.schedule && state.job_of(*taken) != &job)
    faults.add("metadata.name", fmt::format("it needs the name of {} for its own workload", taken->title()));
  if (std::set<const Job*> seen; comes_after(state, job, job, seen))
    faults.add("spec.after", "it would wait for itself");
  for (const std::string& name : job.spec.after) {
    const auto* earlier = state.get<Job>(job.meta.ns, name);
    if (earlier == nullptr) faults.warn("spec.after", fmt::format("there is no job {} yet", quote(name)));
    if (earlier != nullptr && earlier->spec.schedule)
      faults.add("spec.after", fmt::format("{} has a schedule, so it never ends", earlier->title()));
  }
}

class JobStrategy final : public StrategyFor<Job> {
 public:
  KindTraits traits() const override { return {.records_author = true}; }

  void complete(const Transaction& transaction, Job& next, const Job* current,
                ValidationErrors& faults) const override {
    admit_time_limit(transaction.state(), next, current, faults);
  }

  Result<> validate_update(const State& state, const Update<Job>& update, ValidationErrors& faults) const override {
    const JobSpec& spec = update.current.spec;
    const JobSpec& next = update.next.spec;
    const auto keep = [&](std::string_view field, bool is_kept) {
      if (!is_kept) faults.add(fmt::format("spec.{}", field), "it cannot be changed; delete the Job and make it again");
    };
    if (asks_for_other_room(spec, next)) check_could_ever_run(state, update.next, faults);
    check_longer_run(state, update.current, update.next, faults);
    keep("schedule", spec.schedule.has_value() == next.schedule.has_value());
    if (spec.schedule || next.reruns) return {};
    keep("template", same(spec.replica_template, next.replica_template));
    keep("parallelism", spec.parallelism == next.parallelism);
    keep("completions", spec.wanted() == next.wanted() || spec.parallelism != next.parallelism ||
                            spec.completions == next.completions);
    keep("array", has_same_indexes(spec, next));
    keep("nodes", spec.nodes == next.nodes);
    keep("checkpoint", same(spec.checkpoint, next.checkpoint));
    keep("after", spec.after == next.after);
    return {};
  }

  Result<const Object*> after_update(Transaction& transaction, const Job& before, const Job& after) const override {
    return calls_for_another_run(before, after.spec) ? &run_again(transaction, after) : &after;
  }

  FieldError validate_dependent(const Object& dependent) const override {
    if (is_made_by_jobs(dependent)) return "a Job owns only the Jobs and the Workload that it makes";
    return std::nullopt;
  }

  void validate_relations(const State& state, const Caller& caller, const Job& job,
                          ValidationErrors& faults) const override {
    const JobSpec& spec = job.spec;
    if (const FieldError objection = check_priority(state, caller, job.meta.ns, spec.priority))
      faults.add("spec.priority", *objection);
    if (job.meta.by_project) check_stop_terms(state, caller, job, spec.stop_policy(), spec.replica_template, faults);
    warn_of_charges(state, job.meta.ns, spec.replica_template, faults);
    if (job.status.phase == JobPhase::waiting || spec.schedule) check_can_start(state, job, faults);
    // Only a Job that has yet to be committed has no version.
    if (job.meta.resource_version.empty()) check_could_ever_run(state, job, faults);
    check_dependencies(state, job, faults);
    check_policies_hold(state, job, faults);
    check_uploads_exist(state, job, faults);
  }

  void after_apply(Transaction& transaction, const Job& job, Admitted& admitted) const override {
    if (!job.spec.reruns || !job.status.has_ended_badly()) return;
    admitted.object = &run_again(transaction, job);
    admitted.outcome = Outcome::configured;
  }

  Result<> authorize_reach(const State& state, const Caller& /*caller*/, const Job& job) const override {
    return check_template_reach(state, job, job.spec.replica_template);
  }

  const Template* template_of(const Job& job) const override { return &job.spec.replica_template; }
  ObjectPtr redacted(const Job& job) const override { return with_variables_hidden(job); }

  Result<> validate_deletion(const Job& job, DeleteOptions options) const override {
    if (options.orphan && !job.spec.schedule) return fail(Code::bad_request, "a Job's replicas cannot outlive it");
    return {};
  }

  /// The Job waits until its Workload has taken the replicas down, so that its name is not free while they run.
  Result<> remove(Transaction& transaction, const Job& job, DeleteOptions options) const override {
    const State& state = transaction.state();
    mark_deleted(transaction, job);
    for (const Object* dependent : snapshot_of(state.dependents_of(job))) {
      if (is_made_by_jobs(*dependent)) TRY(strategy_of(*dependent).remove(transaction, *dependent, options));
    }
    if (!has_work_left(state, job)) finish_deletion(transaction, job);
    return {};
  }

  void after_erase(Transaction& transaction, const Job& job) const override {
    for (const std::string& upload : job.spec.replica_template.upload_names())
      free_if_unused(transaction, job.meta.ns, upload);
  }

  /// The queue spans all namespaces, so it is read once.
  Task<> tally(const State& /*state*/, std::string /*ns*/, std::any& tallies) const override {
    if (!tallies.has_value()) tallies = std::make_shared<QueuePlaces>();
    co_return;
  }

  Cells cells(const Job& job, const RowContext& context) const override {
    const JobStatus& status = job.status;
    const auto* places = std::any_cast<std::shared_ptr<QueuePlaces>>(&context.tallies);
    const std::optional<std::size_t> place =
        places == nullptr ? std::nullopt : (*places)->of(context.state, job, context.now);
    const Time end = status.has_ended() ? status.finished : context.now;
    return {{"Status", job.meta.is_being_deleted() ? "Deleting" : std::string(name_of(status.phase))},
            {"Place", place ? std::to_string(*place) : ""},
            {"Priority", std::to_string(context.state.priority_of(job.meta.ns, {.priority = job.spec.priority}))},
            {"Done", job.spec.schedule ? "" : fmt::format("{}/{}", status.succeeded, job.spec.wanted())},
            {"Failures", job.spec.schedule ? "" : std::to_string(status.failed)},
            {"Duration", status.started == Time() ? "" : format_age(end - status.started)},
            {"Next", time_left(status.next_due, context.now)},
            {"User", job.spec.user, true},
            {"Images", image_list(job.spec.replica_template), true},
            {"Message", status.message, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Job> /*unused*/) { return instance_of<JobStrategy>(); }

bool has_work_left(const State& state, const Job& job) {
  return std::ranges::any_of(state.dependents_of(job),
                             [](const Object* dependent) { return is_made_by_jobs(*dependent); });
}

}  // namespace drover
