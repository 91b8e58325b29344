#pragma once

#include "model/template.hpp"

namespace drover {

/// Refuses the requests for GPUs that no node could give as they are written.
void check_gpu_requests(const Template& whole, ValidationErrors& faults);

}  // namespace drover
