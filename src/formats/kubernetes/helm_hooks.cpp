// Helm runs the hooks of one stage one after another, by weight and then by name. It makes the workloads once the
// `pre-` stage has succeeded, and does not wait for them before the `post-` stage.

#include "formats/kubernetes/parts.hpp"

namespace drover::kubernetes {
namespace {

std::string helm_annotation(const Manifest& manifest, std::string_view key) {
  return manifest.whole.node()->text_at({"metadata", "annotations", key});
}

enum class HelmStage : std::uint8_t { before, release, after };

HelmStage stage_of(const Manifest& manifest) {
  const std::string occasions = helm_annotation(manifest, "helm.sh/hook");
  if (occasions.empty()) return HelmStage::release;
  // A hook that is `pre-upgrade` alone counts on workloads that are there already, so it must not hold them back.
  return occasions.find("pre-install") != occasions.npos ? HelmStage::before : HelmStage::after;
}

bool runs_to_an_end(const Manifest& manifest) {
  return manifest.made->kind() == "Job" && !Peek(manifest.made->body)["spec"]["schedule"].exists();
}

void wait_for(const Manifest& waiter, const Manifest& awaited, std::string_view condition) {
  // A dependency is on something of the same namespace.
  if (waiter.ns == awaited.ns)
    append_at(waiter.made->spec(), "dependsOn", json::object{{"name", awaited.made->name()}, {"condition", condition}});
}

}  // namespace

void order_helm_hooks(Bundle& bundle) {
  std::vector<const Manifest*> hooks;
  std::vector<const Manifest*> released;
  for (const Manifest& manifest : bundle.manifests) {
    if (manifest.made == nullptr || (manifest.made->kind() != "Workload" && !runs_to_an_end(manifest))) continue;
    const bool is_hook = stage_of(manifest) != HelmStage::release && runs_to_an_end(manifest);
    if (is_hook) {
      hooks.push_back(&manifest);
    } else {
      released.push_back(&manifest);
    }
  }
  std::ranges::sort(hooks, {}, [](const Manifest* hook) {
    return std::tuple(stage_of(*hook), parse_integer(helm_annotation(*hook, "helm.sh/hook-weight")).value_or(0),
                      hook->name);
  });
  const Manifest* previous = nullptr;
  const Manifest* last_before = nullptr;
  for (const Manifest* hook : hooks) {
    // A Job that is deleted when it has ended cannot be waited for later, so a hook is kept until it runs again.
    hook->made->spec().stable_erase("deleteAfter");
    if (previous != nullptr) wait_for(*hook, *previous, "succeeded");
    previous = hook;
    if (stage_of(*hook) == HelmStage::before) last_before = hook;
  }
  if (last_before == nullptr) return;
  for (const Manifest* manifest : released) wait_for(*manifest, *last_before, "succeeded");
}

}  // namespace drover::kubernetes
