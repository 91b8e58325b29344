#pragma once

#include "agent/engine.hpp"

namespace drover {

/// From what `nvidia-smi --query-gpu=index,uuid --format=csv,noheader` prints.
std::vector<Gpu> parse_gpu_list(std::string_view text);

/// This host's NVIDIA GPUs. With no nvidia-smi there are none, and one that fails is logged.
Task<std::vector<Gpu>> find_gpus();

/// What a container has asked for, by any of the ways there are, from the engine's description of it.
GpuClaim gpu_claim_of(Peek inspection);

}  // namespace drover
