#include "cluster/access/ownership.hpp"

#include <algorithm>
#include <set>

#include "cluster/kinds/strategy.hpp"
#include "model/needs.hpp"

namespace drover {
namespace {

/// The Workload of a Replica, a Revision or a Batch. Only of those does Drover write the owners.
const Workload* workload_behind(const State& state, const Object& object) {
  if (object.as<Replica>() == nullptr && object.as<Revision>() == nullptr && object.as<Batch>() == nullptr)
    return object.as<Workload>();
  for (const OwnerReference& reference : *object.meta.owners) {
    const auto* owner = state.get<Workload>(object.meta.ns, reference.name);
    if (owner != nullptr && owner->meta.uid == reference.uid) return owner;
  }
  return nullptr;
}

const Template* template_behind(const State& state, const Object& object) {
  if (const auto* replica = object.as<Replica>()) return &state.revision_of(*replica).revision->spec.replica_template;
  const Workload* workload = object.as<Batch>() != nullptr ? workload_behind(state, object) : nullptr;
  return workload != nullptr ? &workload->spec.replica_template : strategy_of(object).template_of(object);
}

Result<> check_is_users(const Caller& caller, const Object& work, std::string_view user) {
  if (caller.user == user) return {};
  return forbid(caller, fmt::format("change or enter {}: only {}a lead of {} or an admin may", work.title(),
                                    user.empty() ? "" : fmt::format("its user {}, ", user), work.meta.ns));
}

Result<> check_all_below(const State& state, const Caller& caller, const Object& object,
                         std::set<const Object*>& seen) {
  if (!seen.insert(&object).second) return {};
  TRY(check_ownership(state, caller, object));
  // The replicas of any other workload are of one user, and may be very many.
  if (const auto* workload = object.as<Workload>(); workload != nullptr && !workload->spec.is_manual()) {
    for (const Object* dependent : state.dependents_of(object)) {
      if (dependent->as<Replica>() == nullptr) TRY(check_all_below(state, caller, *dependent, seen));
    }
    return {};
  }
  for (const Object* dependent : state.dependents_of(object)) TRY(check_all_below(state, caller, *dependent, seen));
  if (const auto* stack = object.as<Stack>()) {
    for (const Object* member : state.members_of(*stack)) TRY(check_all_below(state, caller, *member, seen));
  }
  return {};
}

}  // namespace

const Job* job_behind(const State& state, const Object& object) {
  const Workload* workload = workload_behind(state, object);
  return workload == nullptr ? object.as<Job>() : state.job_of(*workload);
}

Result<> check_ownership(const State& state, const Caller& caller, const Object& object) {
  if (caller.role == Role::admin || caller.is_lead_of(object.meta.ns)) return {};
  // A Job that has no user is an admin's or a project token's. Those tokens have no user either, and so may change it.
  if (const Job* job = job_behind(state, object)) return check_is_users(caller, *job, job->spec.user);
  const Template* pod = template_behind(state, object);
  if (pod == nullptr) return {};
  if (pod->run_as) return check_is_users(caller, object, pod->run_as->user);
  if (!caller.run_as || !mounts_host_paths(*pod)) return {};
  return forbid(caller, fmt::format("change or enter {}, which mounts a host path and does not run under the uid {}",
                                    object.title(), caller.run_as->uid));
}

Result<> check_ownership_of_all(const State& state, const Caller& caller, const Object& object) {
  if (caller.role == Role::admin || caller.is_lead_of(object.meta.ns)) return {};
  std::set<const Object*> seen;
  return check_all_below(state, caller, object, seen);
}

}  // namespace drover
