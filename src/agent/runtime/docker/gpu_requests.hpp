#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// From the engine's `/info`, and from the programs that the engine looks for when it starts.
GpuDelivery gpu_delivery_of(Peek info);
/// The names of the GPUs in its CDI specifications. Engines before 28.2 do not tell.
Strings cdi_gpus_of(Peek info);

/// The GPUs that a container has asked for, by any of the ways there are, from the engine's description of it.
GpuClaim gpu_claim_of(Peek inspection);

/// Has a create body, which already holds the `docker:` field, ask for the container's GPUs.
void add_gpu_requests(const ContainerSpec& spec, json::object& body);

}  // namespace drover
