#include "model/oam/application.hpp"
#include "model/oam/claims.hpp"
#include "model/oam/containerized.hpp"
#include "model/oam/scopes.hpp"
#include "model/oam/traits.hpp"

namespace drover::oam {

Kind core_kind(std::string name, std::string part, std::string description, Maker make) {
  Kind kind{std::string(core_group), "v1alpha2", name, lowercase(name) + "s", {}, true, std::move(description), make};
  kind.categories = {"oam"};
  kind.oam_part = std::move(part);
  kind.other_versions = {qualified(core_group, "v1alpha1")};
  return kind;
}

Reference Reference::to(const Object& object) {
  return {object.kind().api_version(), object.kind().name, object.meta.name};
}

void Reference::describe(Fields<Reference>& fields) {
  fields.add("apiVersion", &Reference::api_version, "Its group and version.").required();
  fields.add("kind", &Reference::kind, "Its kind.").required();
  fields.add("name", &Reference::name, "Its name.").required().check(check_name);
  fields.add("uid", &Reference::uid, "Set on the references that Drover has added to a scope.");
}

void Readiness::describe(Fields<Readiness>& fields) {
  fields.add("observedGeneration", &Readiness::observed_generation, "The generation that this status is about.");
  fields.add("conditions", &Readiness::conditions, "`Ready`, with what it waits for.");
}

void LabelSelector::describe(Fields<LabelSelector>& fields) {
  fields.add("matchLabels", &LabelSelector::labels, "All of these must match.").check(check_labels);
}

std::vector<const Kind*> kinds() {
  return {&Application::info(),     &Component::info(),        &WorkloadDefinition::info(), &TraitDefinition::info(),
          &ScopeDefinition::info(), &Containerized::info(),    &ManualScalerTrait::info(),  &AutoscalerTrait::info(),
          &RouteTrait::info(),      &PriorityTrait::info(),    &RolloutTrait::info(),       &SchedulingScope::info(),
          &HealthScope::info(),     &NetworkScope::info(),     &RedisCluster::info(),       &PostgresInstance::info(),
          &ResourceClass::info(),   &ComponentRevision::info()};
}

}  // namespace drover::oam
