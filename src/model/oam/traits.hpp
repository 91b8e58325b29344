#pragma once

#include "model/autoscaler.hpp"
#include "model/oam/common.hpp"
#include "model/service.hpp"

namespace drover::oam {

struct ScalerSettings {
  std::int64_t replicas = 0;

  static void describe(Fields<ScalerSettings>& fields);
};

struct PrioritySettings {
  std::int64_t priority = 0;
  std::int64_t floor = 0;

  static void describe(Fields<PrioritySettings>& fields);
};

/// The fields of the Settings, and the workload that they are for.
template <class Settings>
struct TraitSpec {
  Reference workload;
  Settings settings;

  static Kind kind(Maker make);
  static void describe(Fields<TraitSpec>& fields) {
    fields.add("workloadRef", &TraitSpec::workload, "A ContainerizedWorkload. An application fills it in.").required();
    fields.embed(&TraitSpec::settings, "workload");
  }
};

template <>
Kind TraitSpec<ScalerSettings>::kind(Maker make);
template <>
Kind TraitSpec<AutoscalerSpec>::kind(Maker make);
template <>
Kind TraitSpec<Route>::kind(Maker make);
template <>
Kind TraitSpec<PrioritySettings>::kind(Maker make);
template <>
Kind TraitSpec<RolloutPolicy>::kind(Maker make);

using ManualScalerTrait = Specified<TraitSpec<ScalerSettings>>;
using AutoscalerTrait = Specified<TraitSpec<AutoscalerSpec>>;
using RouteTrait = Specified<TraitSpec<Route>>;
using PriorityTrait = Specified<TraitSpec<PrioritySettings>>;
using RolloutTrait = Specified<TraitSpec<RolloutPolicy>>;

inline bool is_built_in_trait(const Kind& kind) { return kind.oam_part == "trait" && !kind.definition; }

}  // namespace drover::oam
