#include "plan/quota.hpp"

#include "state/tenancy.hpp"

namespace drover {

Headroom quota_headroom(const State& state, const RevisionView& revision, const Resources& spent) {
  const std::string& ns = revision.revision->meta.ns;
  const Quota* quota = state.quota_of(ns);
  Headroom headroom;
  if (quota == nullptr) return headroom;
  const Resources left = Resources::of(quota->spec.limits) - state.used_in(ns) - spent;
  const Resources charge = charge_for(revision, memory_cap_in(state, ns));
  for (const auto& [name, limit] : quota->spec.limits) {
    const std::int64_t each = charge[name];
    if (each <= 0 || std::max<std::int64_t>(left[name], 0) / each >= headroom.replicas) continue;
    headroom = {
        std::max<std::int64_t>(left[name], 0) / each,
        {BlockedCause::quota,
         fmt::format("the Quota of the namespace {} limits {} to {}", ns, name, limit.text()),
         true,
         {{Remedy::Action::raise_quota, "", name, each}, Remedy::for_author("stop other work in the namespace")}}};
  }
  return headroom;
}

Headroom store_headroom(const State& state, const RevisionView& revision) {
  if (!is_by_project(state, *revision.revision)) return {};
  const std::string& ns = revision.revision->meta.ns;
  const Template& pod = revision.revision->spec.replica_template;
  // About what a replica's JSON takes once it runs.
  constexpr std::int64_t bytes_of_replica = 700;
  constexpr std::int64_t bytes_of_container = 300;
  std::int64_t each = bytes_of_replica + (bytes_of_container * std::ssize(pod.containers));
  for (const auto& [key, value] : pod.labels) each += std::ssize(key) + std::ssize(value);

  const StoreRoom room = store_room_in(state, ns);
  const StoreLimit limit = room.objects <= room.bytes / each ? StoreLimit::objects : StoreLimit::bytes;
  return {std::max<std::int64_t>(std::min(room.objects, room.bytes / each), 0),
          {BlockedCause::quota,
           words_for(state, ns, limit),
           true,
           {Remedy::for_author("delete what is not needed there"),
            Remedy::for_admin(fmt::format("raise {} in its Quota", name_of(limit)))}}};
}

}  // namespace drover
