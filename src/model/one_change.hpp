#pragma once

#include <cstdint>
#include <string_view>

#include "model/workload.hpp"

// What must happen all at once takes one turn of the writer, during which every other request waits. These limits keep
// such a turn within 50 ms.

namespace drover {

inline constexpr std::int64_t most_replicas_in_one_change = 1'000;
inline constexpr std::size_t most_documents_in_one_apply = 10'000;

/// The setting by which one change is about all of the workload's replicas. Empty if it has none.
inline std::string_view all_at_once_setting(const WorkloadSpec& spec) {
  if (spec.all_or_nothing) return "allOrNothing";
  return spec.rollout.strategy == Strategy::blue_green ? "blueGreen" : "";
}

}  // namespace drover
