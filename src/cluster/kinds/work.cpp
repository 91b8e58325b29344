#include "cluster/kinds/work.hpp"

#include <algorithm>

#include "state/dependencies.hpp"
#include "state/tenancy.hpp"
#include "state/volume_groups.hpp"

namespace drover {
namespace {

bool depends_on(const State& state, const Object& object, const Object& other, std::set<const Object*>& seen) {
  return std::ranges::any_of(*dependencies_of(object), [&](const Dependency& dependency) {
    const Object* earlier = target_of(state, object.meta.ns, dependency).get();
    return earlier == &other ||
           (earlier != nullptr && seen.insert(earlier).second && depends_on(state, *earlier, other, seen));
  });
}

}  // namespace

void warn_of_charges(const State& state, const std::string& ns, const Template& pod, ValidationErrors& faults) {
  const Quota* quota = state.quota_of(ns);
  if (quota == nullptr) return;
  if (quota->spec.limits.contains("cpu") && needs_of(pod).resources.cpu_millis == 0)
    faults.warn("spec.template.containers",
                fmt::format("they request no cpu, so the limit in {} does not count them", quota->title()));
  if (memory_cap_in(state, ns) == 0) return;
  for (const Container* container : pod.all_containers()) {
    if (requests_of(*container).memory_bytes == 0)
      faults.warn("spec.template.containers",
                  fmt::format("{} requests no memory, so {} charges it {} and holds it to that", quote(container->name),
                              quota->title(), quota->spec.default_memory.text()));
  }
}

void check_volume_group(const State& state, const std::string& ns, const Needs& needs, ValidationErrors& faults) {
  if (needs.volumes.empty()) return;
  if (const std::optional<std::string> conflict = VolumeGroup(state, ns, needs.volumes).conflict())
    faults.add("spec.template.volumes", *conflict);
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

}  // namespace drover
