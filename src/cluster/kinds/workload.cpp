#include "cluster/kinds/workload.hpp"

#include <algorithm>

#include "cluster/access/hidden_variables.hpp"
#include "cluster/access/reach.hpp"
#include "cluster/access/tenant_terms.hpp"
#include "cluster/fixed_parts.hpp"
#include "cluster/kinds/registry.hpp"
#include "cluster/kinds/upload.hpp"
#include "cluster/kinds/work.hpp"
#include "cluster/network/network_policies.hpp"
#include "model/image_list.hpp"
#include "model/one_change.hpp"
#include "model/selector.hpp"
#include "state/indexes/autoscalers.hpp"
#include "state/indexes/volumes.hpp"
#include "state/tenancy.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// A selector that lets go of the present replicas would leave them running for ever, beside their replacements.
void check_new_selector(const State& state, const Workload& current, const Labels& selector, ValidationErrors& faults) {
  if (selector == current.spec.selector) return;
  for (const auto& [labels, count] : state.replicas_of(current).by_labels) {
    if (has_labels(labels, selector)) continue;
    return faults.add("spec.selector", fmt::format("it would no longer match {} labelled {}; change the template's "
                                                   "labels first, and the selector once the update is done",
                                                   counted(count, "running replica"), format_labels(labels)));
  }
}

void check_mode(const WorkloadSpec& spec, ValidationErrors& faults) {
  if (spec.is_manual()) faults.add("spec.mode", "only docker run makes manual workloads");
  if (spec.is_job()) faults.add("spec.mode", "only a Job makes such workloads");
}

/// Refuses a new template that could never reach the replicas that run.
void check_update_can_proceed(const Workload& current, const WorkloadSpec& next, ValidationErrors& faults) {
  if (same(next.replica_template, current.spec.replica_template)) return;
  if (const std::optional<std::string> blocked_reason = why_update_cannot_proceed(current, next))
    faults.add("spec.floor", "the update could never go ahead: " + *blocked_reason);
}

/// How many replicas the spec asks for on today's nodes, with those of the workload's batches.
std::int64_t count_asked_for(const State& state, const Workload& workload) {
  const WorkloadSpec& spec = workload.spec;
  std::int64_t count = spec.desired(0);
  if (spec.per == Per::node) {
    count *= std::ranges::count_if(state.nodes_by_load(), [&](const NodeView* view) {
      return spec.placement.admits(*view->node, workload.meta.ns);
    });
  }
  for (const Batch* batch : state.batches_of(workload)) count += batch->spec.replicas;
  return count;
}

/// Why the workload may not be so large. One that is over the limit already may stay so, but not grow.
FieldError check_fits_one_change(const State& state, const Workload& next, const Workload* current) {
  const std::string_view setting = all_at_once_setting(next.spec);
  if (setting.empty()) return std::nullopt;
  const std::int64_t count = count_asked_for(state, next);
  if (count <= most_replicas_in_one_change || (current != nullptr && all_at_once_setting(current->spec) == setting &&
                                               count <= count_asked_for(state, *current)))
    return std::nullopt;
  return fmt::format("{} is for at most {} replicas, and this asks for {}; split the workload, or leave out {}",
                     setting, most_replicas_in_one_change, count, setting);
}

void check_new_spec(const State& state, const Workload& current, const WorkloadSpec& spec, ValidationErrors& faults) {
  check_mode(spec, faults);
  check_new_selector(state, current, spec.selector, faults);
  if (spec.identity != current.spec.identity)
    faults.add("spec.identity", "it cannot be changed; delete the workload first");
  check_update_can_proceed(current, spec, faults);
  const std::vector<const Batch*> batches = state.batches_of(current);
  if (!batches.empty() && spec.is_elastic)
    faults.add("spec.elastic", fmt::format("it cannot go with batches; first delete {}", batches.front()->title()));
  if (!batches.empty() && (spec.per != Per::cluster || spec.is_auto()))
    faults.add(
        spec.is_auto() ? "spec.replicas" : "spec.per",
        fmt::format("batches need a number of replicas and per: cluster; first delete {}", batches.front()->title()));
}

/// Batches get the new terms at once, since a batch's replica may be seized or deleted before its workload is next
/// reconciled.
void pass_terms_to_batches(Transaction& transaction, const Workload& workload) {
  for (const Batch* batch : transaction.state().batches_of(workload)) {
    const SchedulingTerms terms = batch->spec.terms.applied_to(static_cast<const SchedulingTerms&>(workload.spec));
    if (!same(terms, batch->status.terms)) transaction.edit(*batch, [&](Batch& next) { next.status.terms = terms; });
  }
}

/// Leaves the count to the workload's Autoscaler. Gives a warning if the document has asked for another.
std::optional<Cause> keep_autoscaled_count(const State& state, const Workload* current, const json::object& document,
                                           json::object& merged) {
  const Peek metadata = Peek(merged)["metadata"];
  const Autoscaler* autoscaler =
      state.index<AutoscalerIndex>().of(metadata["namespace"].text(), metadata["name"].text());
  if (autoscaler == nullptr || !Peek(merged)["spec"].exists() || !merged["spec"].is_object()) return std::nullopt;
  const std::optional<Count> count =
      current != nullptr ? current->spec.replicas : Count{std::max<std::int64_t>(autoscaler->spec.min, 1)};
  if (count && count->is_auto) return std::nullopt;
  object_at(merged, "spec")["replicas"] = count ? json::value(count->number) : json::value();
  if (!Peek(document)["spec"]["replicas"].exists()) return std::nullopt;
  return Cause{"spec.replicas", fmt::format("replicas is skipped, since {} sets the count", autoscaler->title())};
}

void check_project_terms(const State& state, const Caller& caller, const Workload& workload, ValidationErrors& faults) {
  check_stop_terms(state, caller, workload, workload.spec.stop, workload.spec.replica_template, faults);
  check_project_url(state, caller, workload, "spec.victims.hook", workload.spec.victims.hook, faults);
  if (workload.spec.floor > 0 && !floor_holds_against(state, workload, ""))
    faults.warn("spec.floor",
                "a project's floor does not keep better work of other namespaces from seizing, unless its Quota has "
                "allow.floors");
}

void check_selector(const State& state, const Workload& workload, ValidationErrors& faults) {
  if (workload.spec.selector.empty()) return;
  for (const Workload* other : state.workloads_with_selector(workload.meta.ns)) {
    if (other == &workload || !could_overlap(workload.spec.selector, other->spec.selector)) continue;
    return faults.add(
        "spec.selector",
        fmt::format(
            "it could match the same replica as {}, whose selector is {}; give both one key, with different values",
            other->title(), format_labels(other->spec.selector)));
  }
}

/// Checks only data that no replica has yet: what runs already must stay free to be scaled and updated.
void check_data(const State& state, const Caller& caller, const Workload& workload, const Needs& needs,
                ValidationErrors& faults) {
  for (const std::string& name : needs.volumes) {
    const auto* volume = state.get<Volume>(workload.meta.ns, name);
    if (volume != nullptr && !volume->status.node.empty()) continue;
    const VolumeLocation place = locate_volume(state, workload.meta.ns, name);
    if (!place.objection.empty()) faults.add("spec.template.volumes", place.objection);
    const ObjectSet<Node>& namesakes = state.nodes_with_volume(name);
    if (place.exists || namesakes.empty() || caller.role != Role::admin) continue;
    faults.warn("spec.template.volumes", fmt::format("{} will be new and empty; to use the Docker volume of that name "
                                                     "on {}, apply a Volume with spec.engineName: {}",
                                                     quote(name), (*namesakes.begin())->meta.name, name));
  }
  if (workload.spec.has_many_shares() || !state.index<VolumeIndex>().of_identities_of(workload).empty()) return;
  for (const std::string& name : needs.engine_volumes) {
    const VolumeLocation place = locate_engine_volume(state, workload.meta.ns, name, workload.spec.placement);
    if (!place.objection.empty()) faults.add("spec.template.containers", place.objection);
  }
}

/// A workload that mounts what it did before is let through, so that what runs stays free to be scaled and updated.
bool has_new_mounts(const State& state, const Workload& workload, const Needs& needs) {
  if (needs.volumes.empty() || workload.spec.mode != Mode::managed) return false;
  return workload.status.revision.empty() ||
         state.revision(workload.meta.ns, workload.status.revision).needs.volumes != needs.volumes;
}

/// Why an Autoscaler cannot set the count, as the end of a sentence. Empty if it can.
std::string_view why_not_scalable(const WorkloadSpec& spec) {
  if (spec.mode != Mode::managed) return "keeps no count of its own";
  if (spec.is_auto()) return "has replicas: auto";
  if (spec.is_elastic) return "is elastic";
  if (spec.on_seize == OnSeize::forget) return "has onSeize: forget, which lowers the count";
  return spec.time_slice > 0s ? "has a timeSlice, which lowers the count" : "";
}

Time first_slice_end(const State& state, const Workload& workload) {
  Time first;
  const auto consider = [&](Time ends) { first = first == Time() || (ends != Time() && ends < first) ? ends : first; };
  for (const SliceDeadline& clock : workload.status.clocks) consider(clock.ends);
  for (const Batch* batch : state.batches_of(workload)) {
    for (const SliceDeadline& clock : batch->status.clocks) consider(clock.ends);
  }
  if (!workload.spec.is_manual()) return first;
  for (const Replica* replica : state.replicas_of(workload).all) consider(replica->spec.slice_ends);
  return first;
}

class WorkloadStrategy final : public StrategyFor<Workload> {
 public:
  KindTraits traits() const override { return {.records_author = true}; }

  void validate_create(const Workload& workload, ValidationErrors& faults) const override {
    check_mode(workload.spec, faults);
  }

  Result<> validate_update(const State& state, const Update<Workload>& update,
                           ValidationErrors& faults) const override {
    const Workload& current = update.current;
    const WorkloadSpec& spec = update.next.spec;
    if (current.spec.is_job() && !same(*update.next.meta.owners, *current.meta.owners))
      faults.add("metadata.ownerReferences", "Drover writes this");
    if (!update.changes_spec) return {};
    if (current.spec.is_manual())
      return fail(Code::conflict,
                  "{} holds containers from docker run; choose another name, or scale them with drover scale -f",
                  current.title());
    if (current.spec.is_job() || (spec.replicas != current.spec.replicas && !current.spec.is_auto()))
      TRY(check_count_is_free(state, current));
    check_new_spec(state, current, spec, faults);
    if (const FieldError objection = check_fits_one_change(state, update.next, &current))
      faults.add("spec.replicas", *objection);
    return {};
  }

  void before_update(Transaction& transaction, const Update<Workload>& update) const override {
    if (update.changes_spec) pass_terms_to_batches(transaction, update.next);
  }

  void validate_relations(const State& state, const Caller& caller, const Workload& workload,
                          ValidationErrors& faults) const override {
    const WorkloadSpec& spec = workload.spec;
    if (const FieldError objection = check_priority(state, caller, workload.meta.ns, spec.priority))
      faults.add("spec.priority", *objection);
    if (workload.meta.by_project && !spec.is_manual()) check_project_terms(state, caller, workload, faults);
    const bool is_new = workload.meta.resource_version.empty();
    if (const FieldError objection = is_new ? check_fits_one_change(state, workload, nullptr) : std::nullopt)
      faults.add("spec.replicas", *objection);
    const Needs needs = needs_of(spec.replica_template);
    check_selector(state, workload, faults);
    warn_of_charges(state, workload.meta.ns, spec.replica_template, faults);
    if (const Autoscaler* autoscaler = state.index<AutoscalerIndex>().of(workload.meta.ns, workload.meta.name))
      check_scalable(*autoscaler, workload, "spec", faults);
    check_data(state, caller, workload, needs, faults);
    if (has_new_mounts(state, workload, needs)) check_volume_group(state, workload.meta.ns, needs, faults);
    check_dependencies(state, workload, faults);
    check_policies_hold(state, workload, faults);
    if (state.job_of(workload) == nullptr) refuse_uploads(spec.replica_template, faults);
  }

  std::optional<Cause> before_apply(const State& state, const Workload* current, const json::object& document,
                                    json::object& merged) const override {
    return keep_autoscaled_count(state, current, document, merged);
  }

  void after_apply(Transaction& transaction, const Workload& workload, Admitted& admitted) const override {
    if (replace_failed_replicas(transaction, workload)) admitted.outcome = Outcome::configured;
  }

  Result<> authorize_reach(const State& state, const Caller& caller, const Workload& workload) const override {
    // Until a rollout is complete, it may make more replicas of these, or go back to them.
    for (const std::string& name : {workload.status.revision, workload.status.rollout.stable}) {
      if (!name.empty() && !workload.spec.is_manual())
        TRY(check_revision_reach(state, caller, state.revision(workload.meta.ns, name), "change " + workload.title()));
    }
    return check_template_reach(state, workload, workload.spec.replica_template);
  }

  const Template* template_of(const Workload& workload) const override { return &workload.spec.replica_template; }
  ObjectPtr redacted(const Workload& workload) const override { return with_variables_hidden(workload); }

  const Object* deletion_target(const State& state, const Workload& workload) const override {
    return state.job_of(workload);
  }

  Result<> validate_deletion(const Workload& workload, DeleteOptions options) const override {
    if (workload.spec.is_manual() && options.orphan)
      return fail(Code::bad_request, "containers from docker run cannot outlive their workload");
    return {};
  }

  Result<> remove(Transaction& transaction, const Workload& workload, DeleteOptions options) const override {
    if (!options.orphan && !options.force) {
      mark_deleted(transaction, workload);
      return {};
    }
    if (options.orphan && std::ssize(transaction.state().replicas_of(workload).all) > most_replicas_in_one_change)
      return fail(Code::too_large, "{} has more than {} replicas, which is the most that can be orphaned at once",
                  workload.title(), most_replicas_in_one_change);
    // A copy of all its replicas would take longer than the slice that is deleted now.
    const auto next_member = [&] {
      const ReplicaGroup& group = transaction.state().replicas_of(workload);
      return group.empty() ? nullptr : *(group.all.empty() ? group.idle : group.all).begin();
    };
    while (const Replica* replica = next_member()) {
      // Orphans must all go at once, or the workload would stop the rest.
      if (!options.orphan && transaction.mark() >= options.budget) {
        mark_deleted(transaction, workload);
        return {};
      }
      if (options.orphan) {
        release_replica(transaction, *replica);
      } else {
        finish_deletion(transaction, *replica);
      }
    }
    finish_deletion(transaction, workload);
    return {};
  }

  void after_erase(Transaction& transaction, const Workload& workload) const override {
    if (!workload.spec.is_job()) return;
    // These Volumes only said on which node a retry finds its host paths.
    for (const Volume* volume : snapshot_of(transaction.state().index<VolumeIndex>().of_identities_of(workload))) {
      if (!volume->status.host_paths.empty()) transaction.erase(*volume);
    }
  }

  /// An Autoscaler changes the count all the time, and no check of another object depends on that.
  bool affects_checks(const Workload& before, const Workload& after) const override {
    if (before.meta.generation == after.meta.generation) return false;
    WorkloadSpec spec = after.spec;
    spec.replicas = before.spec.replicas;
    return !same(spec, before.spec);
  }

  Cells cells(const Workload& workload, const RowContext& context) const override {
    return {{"Ready", fmt::format("{}/{}", workload.status.ready, workload.status.desired)},
            {"Updated", std::to_string(workload.status.updated)},
            {"Status", status_cell_of(workload).text},
            {"Time-Left", time_left(first_slice_end(context.state, workload), context.now)},
            {"Mode", std::string(name_of(workload.spec.mode)), true},
            {"Images", image_list(workload.spec.replica_template), true},
            {"Selector", format_labels(workload.spec.selector), true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Workload> /*unused*/) { return instance_of<WorkloadStrategy>(); }

void check_scalable(const Autoscaler& autoscaler, const Workload& workload, std::string_view field,
                    ValidationErrors& faults) {
  const WorkloadSpec& spec = workload.spec;
  if (const std::string_view cause = why_not_scalable(spec); !cause.empty())
    return faults.add(
        field, fmt::format("{} cannot set the count of {}, which {}", autoscaler.title(), workload.title(), cause));
  if (autoscaler.spec.sizes_separately && !spec.has_many_shares())
    return faults.add(field, fmt::format("{} sizes each node or group separately, so {} needs per: node or per: group",
                                         autoscaler.title(), workload.title()));
  Workload at_its_largest = workload;
  at_its_largest.spec.replicas = Count{spec.within_bounds(autoscaler.spec.max)};
  if (const Result<> fits = check_own_rules(at_its_largest); !fits)
    return faults.add(field, fmt::format("{} could not have the max of {}: {}", workload.title(), autoscaler.title(),
                                         fits.error().message));
  if (!all_at_once_setting(spec).empty() && spec.within_bounds(autoscaler.spec.max) > most_replicas_in_one_change)
    return faults.add(field,
                      fmt::format("{} could not have the max of {}: {} is for at most {} replicas", workload.title(),
                                  autoscaler.title(), all_at_once_setting(spec), most_replicas_in_one_change));
  if (spec.within_bounds(autoscaler.spec.max) < autoscaler.spec.max ||
      spec.within_bounds(autoscaler.spec.min) > autoscaler.spec.min)
    faults.warn(field,
                fmt::format("atLeast and atMost of {} narrow the range of {}", workload.title(), autoscaler.title()));
}

WorkloadStatusCell status_cell_of(const Workload& workload) {
  using enum WorkloadProgress;
  const WorkloadStatus& status = workload.status;
  if (workload.meta.is_being_deleted()) return {notable, "Deleting"};
  if (const Condition* stalled = status.holds("Stalled")) return {notable, stalled->reason};
  if (workload.spec.rollout.paused) return {notable, "Paused"};
  if (status.rollout.is_under_way()) {
    if (status.rollout.is_rollback) return {notable, "RollingBack"};
    const RolloutPhase phase = status.rollout.phase;
    return {phase == RolloutPhase::progressing ? progressing : notable, std::string(name_of(phase))};
  }
  const auto ready = std::ranges::find(status.conditions, "Ready", &Condition::type);
  if (workload.spec.is_job() && ready != status.conditions.end() && !ready->reason.empty())
    return {notable, ready->reason};
  if (status.holds("Ready") == nullptr) return {progressing, "Progressing"};
  return {settled, status.done > 0 && status.desired == 0 ? "Done" : "Ready"};
}

}  // namespace drover
