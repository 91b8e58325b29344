#include "oam/revisions.hpp"

#include <algorithm>
#include <set>

#include "cluster/deletion.hpp"

namespace drover::oam {
namespace {

constexpr std::size_t unused_component_revisions_kept = 10;

std::set<std::string> revisions_in_use(const State& state, const std::string& ns) {
  std::set<std::string> names;
  for (const Application* application : state.view<Application>(ns)) {
    for (const ComponentUse& use : application->spec.components) names.insert(use.revision);
    for (const EarlierWorkload& earlier : application->status.history) names.insert(earlier.revision);
  }
  return names;
}

}  // namespace

void settle_component(Transaction& transaction, const Component& component) {
  const State& state = transaction.state();
  const RevisionReference last = component.status.latest.value_or(RevisionReference());
  if (const auto* latest = state.get<ComponentRevision>(component.meta.ns, last.name);
      latest != nullptr && same(latest->spec, component.spec))
    return;

  ComponentRevision fresh;
  fresh.component = component.meta.name;
  fresh.number = last.number;
  fresh.spec = component.spec;
  fresh.meta.ns = component.meta.ns;
  fresh.meta.owners.edit() = {component.as_owner()};
  fresh.meta.by_project = component.meta.by_project;
  // A namesake that was deleted with `orphan` has left its revisions.
  while (fresh.meta.name.empty() || state.get<ComponentRevision>(fresh.meta.ns, fresh.meta.name) != nullptr)
    fresh.meta.name = fmt::format("{:.230}-v{}", component.meta.name, ++fresh.number);
  transaction.edit(component, [&](Component& next) { next.status.latest = {fresh.meta.name, fresh.number}; });
  transaction.create(std::move(fresh));

  const std::set<std::string> used = revisions_in_use(state, component.meta.ns);
  std::vector<const ComponentRevision*> unused;
  for (const Object* dependent : state.dependents_of(component)) {
    if (const auto* revision = dependent->as<ComponentRevision>();
        revision != nullptr && !used.contains(revision->meta.name))
      unused.push_back(revision);
  }
  std::ranges::sort(unused, std::greater(), &ComponentRevision::number);
  for (std::size_t i = unused_component_revisions_kept; i < unused.size(); ++i)
    finish_deletion(transaction, *unused[i]);
}

}  // namespace drover::oam
