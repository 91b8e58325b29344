#pragma once

#include "reconcile/planning.hpp"

namespace drover {

/// For the workload of a Job: runs each completion until it has succeeded, and writes the Job's status.
void reconcile_job(Planning& planning);

}  // namespace drover
