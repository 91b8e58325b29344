#include "state/tenancy.hpp"

namespace drover {

bool is_by_project(const State& state, const Object& object) {
  // Only of these does Drover write the owners. A project could name an admin's Workload as the owner of another.
  if (object.as<Replica>() == nullptr && object.as<Revision>() == nullptr && object.as<Batch>() == nullptr)
    return object.meta.by_project;
  for (const OwnerReference& reference : *object.meta.owners) {
    const auto* owner = state.get<Workload>(object.meta.ns, reference.name);
    if (owner != nullptr && owner->meta.uid == reference.uid) return owner->meta.by_project;
  }
  return object.meta.by_project;
}

bool floor_holds_against(const State& state, const Workload& workload, std::string_view claimant) {
  if (!workload.meta.by_project || workload.meta.ns == claimant) return true;
  const Allowance& allowed = state.limits_of(workload.meta.ns).allow;
  return allowed.floors || allowed.privileged;
}

bool affinity_reaches(const State& state, const Object& object, std::string_view other) {
  if (object.meta.ns == other || !is_by_project(state, object)) return true;
  const Allowance& allowed = state.limits_of(object.meta.ns).allow;
  return allowed.affinity || allowed.privileged;
}

StopPolicy within_stop_time(const State& state, const Replica& replica, StopPolicy policy) {
  if (!is_by_project(state, replica)) return policy;
  const Duration longest = state.limits_of(replica.meta.ns).max_stop_time;
  policy.timeout = std::min(policy.timeout, longest);
  policy.wait = std::min(policy.wait, longest - policy.timeout);
  return policy;
}

std::int64_t memory_cap_in(const State& state, std::string_view ns) {
  const QuotaSpec& quota = state.limits_of(ns);
  return quota.limits.contains("memory") ? quota.default_memory.whole() : 0;
}

Resources charge_for(const RevisionView& revision, std::int64_t memory_cap) {
  Resources charge = revision.needs.resources;
  if (memory_cap == 0) return charge;
  const Template& pod = revision.revision->spec.replica_template;
  charge.memory_bytes = 0;
  for (const Container& container : pod.containers)
    charge.memory_bytes += memory_limit_under_quota(container, memory_cap);
  for (const Container& container : pod.init_containers)
    charge.memory_bytes = std::max(charge.memory_bytes, memory_limit_under_quota(container, memory_cap));
  return charge;
}

StoreRoom store_room_in(const State& state, std::string_view ns) {
  const QuotaSpec& limits = state.limits_of(ns);
  const Footprint taken = state.footprint_of(ns);
  return {limits.max_objects - taken.objects, limits.max_bytes.whole() - taken.bytes};
}

std::optional<StoreLimit> store_limit_reached(const State& state, const Object& maker) {
  if (!maker.meta.by_project) return std::nullopt;
  const StoreRoom room = store_room_in(state, maker.meta.ns);
  if (room.objects <= 0) return StoreLimit::objects;
  return room.bytes <= 0 ? std::optional(StoreLimit::bytes) : std::nullopt;
}

std::string words_for(const State& state, std::string_view ns, StoreLimit limit) {
  const QuotaSpec& limits = state.limits_of(ns);
  return fmt::format("the namespace {} may keep no more than {} in the store", ns,
                     limit == StoreLimit::objects ? counted(limits.max_objects, "object") : limits.max_bytes.text());
}

std::string advice_for(StoreLimit limit) {
  return fmt::format("delete what is not needed there, or have an admin raise {} in its Quota", name_of(limit));
}

}  // namespace drover
