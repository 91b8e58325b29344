#include "cluster/relations.hpp"

#include "cluster/authorship.hpp"
#include "cluster/fixed_parts.hpp"
#include "cluster/footprint.hpp"
#include "cluster/network_policies.hpp"
#include "cluster/routes.hpp"
#include "cluster/tenant_terms.hpp"
#include "model/catalog.hpp"
#include "model/selector.hpp"
#include "state/dependencies.hpp"
#include "state/tenancy.hpp"
#include "state/volume_groups.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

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

/// Tells what the author of a template that says nothing of CPU or memory would not expect of the Quota.
void warn_of_charges(const State& state, const Object& object, const Template& pod, ValidationErrors& faults) {
  const Quota* quota = state.quota_of(object.meta.ns);
  if (quota == nullptr) return;
  if (quota->spec.limits.contains("cpu") && needs_of(pod).resources.cpu_millis == 0)
    faults.warn("spec.template.containers",
                fmt::format("they request no cpu, so the limit in {} does not count them", quota->title()));
  if (memory_cap_in(state, object.meta.ns) == 0) return;
  for (const Container* container : pod.all_containers()) {
    if (requests_of(*container).memory_bytes == 0)
      faults.warn("spec.template.containers",
                  fmt::format("{} requests no memory, so {} charges it {} and holds it to that", quote(container->name),
                              quota->title(), quota->spec.default_memory.text()));
  }
}

/// Only for data that no replica has yet: what runs already must stay free to be scaled and updated.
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
  if (workload.spec.has_many_shares() || !state.identity_volumes_of(workload).empty()) return;
  for (const std::string& name : needs.engine_volumes) {
    const VolumeLocation place = locate_engine_volume(state, workload.meta.ns, name, workload.spec.placement);
    if (!place.objection.empty()) faults.add("spec.template.containers", place.objection);
  }
}

/// A workload that mounts what it did before is let through, so that what runs stays free to be scaled and updated.
void check_volume_group(const State& state, const Object& user, const Needs& needs, ValidationErrors& faults) {
  const auto* workload = user.as<Workload>();
  if (needs.volumes.empty() || (workload != nullptr && workload->spec.mode != Mode::managed)) return;
  if (workload != nullptr && !workload->status.revision.empty() &&
      state.revision(user.meta.ns, workload->status.revision).needs.volumes == needs.volumes)
    return;
  if (const std::optional<std::string> conflict = VolumeGroup(state, user.meta.ns, needs.volumes).conflict())
    faults.add("spec.template.volumes", *conflict);
}

void check_scalable(const Autoscaler& autoscaler, const Workload& workload, std::string_view field,
                    ValidationErrors& faults) {
  const WorkloadSpec& spec = workload.spec;
  const char* cause = spec.mode != Mode::managed         ? "keeps no count of its own"
                      : spec.is_auto()                   ? "has replicas: auto"
                      : spec.on_seize == OnSeize::forget ? "has onSeize: forget, which lowers the count"
                      : spec.time_slice > 0s             ? "has a timeSlice, which lowers the count"
                                                         : nullptr;
  if (cause != nullptr)
    return faults.add(
        field, fmt::format("{} cannot set the count of {}, which {}", autoscaler.title(), workload.title(), cause));
  Workload at_its_largest = workload;
  at_its_largest.spec.replicas = Count{spec.within_bounds(autoscaler.spec.max)};
  if (const Result<> fits = check_own_rules(at_its_largest); !fits)
    return faults.add(field, fmt::format("{} could not have the max of {}: {}", workload.title(), autoscaler.title(),
                                         fits.error().message));
  if (spec.within_bounds(autoscaler.spec.max) < autoscaler.spec.max ||
      spec.within_bounds(autoscaler.spec.min) > autoscaler.spec.min)
    faults.warn(field,
                fmt::format("atLeast and atMost of {} narrow the range of {}", workload.title(), autoscaler.title()));
}

void check_autoscaler(const State& state, const Autoscaler& autoscaler, ValidationErrors& faults) {
  for (const Autoscaler* other : state.autoscalers_of(autoscaler.meta.ns, autoscaler.spec.workload)) {
    if (other != &autoscaler) faults.add("spec.workload", fmt::format("it has {} already", other->title()));
  }
  const auto* workload = state.get<Workload>(autoscaler.meta.ns, autoscaler.spec.workload);
  if (workload == nullptr) return faults.warn("spec.workload", "there is no such workload yet");
  check_scalable(autoscaler, *workload, "spec.workload", faults);
}

bool comes_after(const State& state, const Job& job, const Job& other, std::set<const Job*>& seen) {
  return std::ranges::any_of(job.spec.after, [&](const std::string& name) {
    const auto* earlier = state.get<Job>(job.meta.ns, name);
    return earlier == &other || (earlier != nullptr && earlier->status.phase == JobPhase::waiting &&
                                 seen.insert(earlier).second && comes_after(state, *earlier, other, seen));
  });
}

bool depends_on(const State& state, const Object& object, const Object& other, std::set<const Object*>& seen) {
  return std::ranges::any_of(*dependencies_of(object), [&](const Dependency& dependency) {
    const Object* earlier = target_of(state, object.meta.ns, dependency).get();
    return earlier == &other ||
           (earlier != nullptr && seen.insert(earlier).second && depends_on(state, *earlier, other, seen));
  });
}

void check_dependencies(const State& state, const Object& object, ValidationErrors& faults) {
  if (std::set<const Object*> seen; depends_on(state, object, object, seen))
    faults.add("spec.dependsOn", "it would wait for itself");
  for (const Dependency& dependency : *dependencies_of(object)) {
    const ObjectPtr target = target_of(state, object.meta.ns, dependency);
    if (!target) faults.warn("spec.dependsOn", fmt::format("there is no {} yet", dependency.title()));
    if (target && dependency.is_on_job() && target->as<Job>()->spec.schedule)
      faults.add("spec.dependsOn", fmt::format("{} has a schedule, so it never ends", target->title()));
  }
}

void check_catalog(const State& state, const Catalog& catalog, ValidationErrors& faults) {
  for (const ObjectPtr& other : catalog.spec.is_shared ? state.list(Catalog::info()) : std::vector<ObjectPtr>()) {
    if (other.get() != &catalog && other->meta.name == catalog.meta.name && other->as<Catalog>()->spec.is_shared)
      faults.add("metadata.name", fmt::format("a shared catalog in the namespace {} has this name", other->meta.ns));
  }
}

void check_job(const State& state, const Job& job, ValidationErrors& faults) {
  warn_of_charges(state, job, job.spec.replica_template, faults);
  if (job.status.phase != JobPhase::waiting && !job.spec.schedule) return;
  check_volume_group(state, job, needs_of(job.spec.replica_template), faults);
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

}  // namespace

Result<> check_against_others(const State& state, const Caller& caller, Admitted& admitted) {
  const Object& object = *admitted.object;
  // A Volume that an admin has put into the namespace may be named again as it is, whatever it is backed by.
  if (object.as<Volume>() == nullptr || admitted.outcome != Outcome::unchanged) TRY(check_reach(state, caller, object));
  if (admitted.outcome != Outcome::unchanged) TRY(check_container_limits(state, caller, object));
  ValidationErrors faults(object.kind().name, Source::user);
  check_terms(state, caller, object, faults);
  if (const auto* workload = object.as<Workload>()) {
    const Needs needs = needs_of(workload->spec.replica_template);
    check_selector(state, *workload, faults);
    warn_of_charges(state, object, workload->spec.replica_template, faults);
    if (const Autoscaler* autoscaler = state.autoscaler_of(object.meta.ns, object.meta.name))
      check_scalable(*autoscaler, *workload, "spec", faults);
    check_data(state, caller, *workload, needs, faults);
    check_volume_group(state, object, needs, faults);
  }
  for (const ObjectPtr& other :
       object.as<Quota>() == nullptr ? std::vector<ObjectPtr>() : state.list(Quota::info(), object.meta.ns)) {
    if (other.get() != &object)
      faults.add("metadata.name", fmt::format("the namespace has {} already; change that", other->title()));
  }
  if (const auto* network = object.as<Network>();
      network != nullptr && state.networks_called(network->spec.engine_name).size() > 1)
    faults.add("spec.engineName", "another Network has this name already");
  if (const auto* autoscaler = object.as<Autoscaler>()) check_autoscaler(state, *autoscaler, faults);
  if (const auto* job = object.as<Job>()) check_job(state, *job, faults);
  if (const auto* catalog = object.as<Catalog>()) check_catalog(state, *catalog, faults);
  if (dependencies_of(object) != nullptr) check_dependencies(state, object, faults);
  if (const auto* service = object.as<Service>()) check_service(state, *service, faults);
  check_policies_hold(state, object, faults);
  if (object.as<ClusterNetwork>() != nullptr) check_proxy_ports(state, faults);
  std::ranges::copy(faults.warnings(), std::back_inserter(admitted.warnings));
  return faults.result();
}

Result<> accept_change(Transaction& transaction, const Caller& caller, Admitted& admitted) {
  if (admitted.outcome != Outcome::unchanged)
    admitted.object = note_change_by(transaction, author_of(caller), *admitted.object);
  TRY(check_against_others(transaction.state(), caller, admitted));
  return check_footprint(transaction, caller, {&admitted, 1});
}

}  // namespace drover
