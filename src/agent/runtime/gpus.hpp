#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

inline constexpr std::string_view gpu_device_prefix = "/dev/nvidia";

/// From what `nvidia-smi --query-gpu=index,uuid --format=csv,noheader` and `nvidia-smi -q` print.
std::vector<Gpu> parse_gpus(std::string_view list, std::string_view report);

/// Finds this host's NVIDIA GPUs. Their driver may be slow, or may be loaded or installed after the agent has started.
class GpuFinder {
 public:
  /// Asks once, and not for long. If that fails it gives what it last found.
  Task<GpuFacts> find(GpuDelivery delivery);
  /// Asks again for as long as the last try found nothing, and ends when one does.
  Task<> until_found();

 private:
  Task<> look(Duration patience);

  GpuFacts facts_;
  bool has_answer_ = false;
  /// `until_found` has just synced, so `find` need not.
  bool is_fresh_ = false;
  std::string last_complaint_;
};

}  // namespace drover
