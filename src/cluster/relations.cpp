#include "cluster/relations.hpp"

#include "cluster/routes.hpp"
#include "model/selector.hpp"
#include "state/whereabouts.hpp"

namespace drover {
namespace {

void check_selector(const State& state, const Workload& workload, Faults& faults) {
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

void check_quota(const Quota& quota, const Workload& workload, const Needs& needs, Faults& faults) {
  if (workload.spec.priority && *workload.spec.priority < quota.spec.best_priority)
    faults.add("spec.priority", fmt::format("{} is better than the {} that {} allows", *workload.spec.priority,
                                            quota.spec.best_priority, quota.title()));
  for (const char* name : {"cpu", "memory"}) {
    if (quota.spec.limits.contains(name) && needs.resources[name] == 0)
      faults.warn("spec.template.containers",
                  fmt::format("they request no {}, so the limit in {} does not count them", name, quota.title()));
  }
}

/// Only for data that no replica has yet: what runs already must stay free to be scaled and updated.
void check_data(const State& state, const Caller& caller, const Workload& workload, const Needs& needs,
                Faults& faults) {
  for (const std::string& name : needs.volumes) {
    const auto* volume = state.get<Volume>(workload.meta.ns, name);
    if (volume != nullptr && !volume->status.node.empty()) continue;
    const Whereabouts place = locate_volume(state, workload.meta.ns, name);
    if (!place.objection.empty()) faults.add("spec.template.volumes", place.objection);
    const ObjectSet<Node>& namesakes = state.nodes_with_volume(name);
    if (place.exists || namesakes.empty() || caller.role != Role::admin) continue;
    faults.warn("spec.template.volumes", fmt::format("{} will be new and empty; to use the Docker volume of that name "
                                                     "on {}, apply a Volume with spec.engineName: {}",
                                                     quote(name), (*namesakes.begin())->meta.name, name));
  }
  if (workload.spec.has_many_shares() || !state.seat_volumes_of(workload).empty()) return;
  for (const std::string& name : needs.engine_volumes) {
    const Whereabouts place = locate_engine_volume(state, workload.meta.ns, name, workload.spec.placement);
    if (!place.objection.empty()) faults.add("spec.template.containers", place.objection);
  }
}

}  // namespace

Result<> check_against_others(const State& state, const Caller& caller, Admitted& admitted) {
  const Object& object = *admitted.object;
  TRY(check_reach(state, caller, object));
  Faults faults(object.kind().name, Source::user);
  const Quota* quota = state.quota_of(object.meta.ns);
  if (const auto* workload = object.as<Workload>()) {
    const Needs needs = needs_of(workload->spec.replica_template);
    check_selector(state, *workload, faults);
    if (quota != nullptr) check_quota(*quota, *workload, needs, faults);
    check_data(state, caller, *workload, needs, faults);
  }
  for (const ObjectPtr& other :
       object.as<Quota>() == nullptr ? std::vector<ObjectPtr>() : state.list(Quota::info(), object.meta.ns)) {
    if (other.get() != &object)
      faults.add("metadata.name", fmt::format("the namespace has {} already; change that", other->title()));
  }
  if (const auto* network = object.as<Network>();
      network != nullptr && state.networks_called(network->spec.engine_name).size() > 1)
    faults.add("spec.engineName", "another Network has this name already");
  if (const auto* service = object.as<Service>()) check_service(state, *service, faults);
  if (object.as<ClusterNetwork>() != nullptr) check_proxy_ports(state, faults);
  std::ranges::copy(faults.warnings(), std::back_inserter(admitted.warnings));
  return faults.result();
}

}  // namespace drover
