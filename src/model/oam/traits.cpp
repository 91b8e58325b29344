#include "model/oam/traits.hpp"

#include "model/quota.hpp"

namespace drover::oam {

void ScalerSettings::describe(Fields<ScalerSettings>& fields) {
  fields.add("replicaCount", &ScalerSettings::replicas, "How many replicas, or for a Task how many runs at once.")
      .required()
      .range(0, most_replicas);
}

void PrioritySettings::describe(Fields<PrioritySettings>& fields) {
  fields
      .add("priority", &PrioritySettings::priority,
           "A lower number is served first, and may seize room from a higher one.")
      .required()
      .range(0, worst_priority);
  fields.add("floor", &PrioritySettings::floor, "Ready replicas that must be left to it.").range(0, most_replicas);
}

template <>
Kind TraitSpec<ScalerSettings>::kind(Maker make) {
  return core_kind("ManualScalerTrait", "trait", "Sets a workload's count.", make);
}

template <>
Kind TraitSpec<AutoscalerSpec>::kind(Maker make) {
  return core_kind("AutoscalerTrait", "trait", "Gives a workload an Autoscaler.", make);
}

template <>
Kind TraitSpec<Route>::kind(Maker make) {
  return core_kind("RouteTrait", "trait", "Gives a Server a route through the proxy. It may have several.", make);
}

template <>
Kind TraitSpec<PrioritySettings>::kind(Maker make) {
  return core_kind("PriorityTrait", "trait", "Sets a workload's priority and floor.", make);
}

template <>
Kind TraitSpec<RolloutPolicy>::kind(Maker make) {
  return core_kind("RolloutTrait", "trait", "Sets how a workload is updated.", make);
}

}  // namespace drover::oam
