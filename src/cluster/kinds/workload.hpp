#pragma once

#include "state/state.hpp"

namespace drover {

/// Adds a fault at `field` if the Autoscaler could not set the workload's count, or not as high as its `max`.
void check_scalable(const Autoscaler& autoscaler, const Workload& workload, std::string_view field,
                    ValidationErrors& faults);

/// From the least alarming to the most.
enum class WorkloadProgress : std::uint8_t { settled, progressing, notable };

/// The Status column of a workload. A Stack's shows that of its most alarming one.
struct WorkloadStatusCell {
  WorkloadProgress progress = WorkloadProgress::settled;
  std::string text;
};
WorkloadStatusCell status_cell_of(const Workload& workload);

}  // namespace drover
