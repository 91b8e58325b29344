#pragma once

#include "agent/host.hpp"

namespace drover {

/// Gives a container its part of its replica's GPUs, and the variables that tell of them.
void add_gpus(const AssignmentContext& context, const Container& container, ContainerSpec& spec);

}  // namespace drover
