#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

inline constexpr std::string_view gpu_device_prefix = "/dev/nvidia";

/// From what `nvidia-smi --query-gpu=index,uuid --format=csv,noheader` and `nvidia-smi -q` print.
std::vector<Gpu> parse_gpus(std::string_view list, std::string_view report);

/// For a host on which NVML cannot be loaded.
Task<Result<std::vector<Gpu>>> ask_nvidia_smi();

/// The driver's device files that a container needs with any GPU.
Task<Strings> find_control_devices();

}  // namespace drover
