#include "decide/quota.hpp"

namespace drover {

Headroom quota_headroom(const State& state, const RevisionView& revision, const Resources& spent) {
  const std::string& ns = revision.revision->meta.ns;
  const Quota* quota = state.quota_of(ns);
  Headroom headroom;
  if (quota == nullptr) return headroom;
  const Resources left = Resources::of(quota->spec.limits) - state.used_in(ns) - spent;
  for (const auto& [name, limit] : quota->spec.limits) {
    const std::int64_t each = revision.needs.resources[name];
    if (each <= 0 || std::max<std::int64_t>(left[name], 0) / each >= headroom.replicas) continue;
    headroom = {std::max<std::int64_t>(left[name], 0) / each,
                {"Quota", fmt::format("the Quota of the namespace {} limits {} to {}", ns, name, limit.text()), true,
                 fmt::format("raise limits.{} in {}, or stop other work there", name, quota->title())}};
  }
  return headroom;
}

}  // namespace drover
