#pragma once

#include <array>
#include <memory>

#include "agent/runtime/nvml_reader.hpp"

namespace drover {

/// Follows this host's NVIDIA GPUs: which there are, their errors, and how busy they are. Their driver may be slow, may
/// hang, or may be loaded or installed after the agent has started. Without NVML it asks `nvidia-smi`, which only
/// lists them.
class GpuMonitor {
 public:
  /// The first call begins the watch, and waits for the first answer, though not for long.
  Task<GpuFacts> find(GpuDelivery delivery, Strings cdi_devices);
  const GpuFacts& facts() const { return facts_; }
  /// Ends when `facts` may have changed.
  Task<> until_changed() { return changed_.wait(); }
  /// Ends once `facts` has all the errors up to now, or once the driver has been waited for long enough.
  Task<> refresh();

  /// As of the last second. Null while the driver does not tell.
  const GpuActivity* activity_of(std::string_view uuid) const { return lookup(activity_, uuid); }
  /// For how long the GPU is known to have had no more than `load` percent.
  Duration idle_time_of(std::string_view uuid, std::int64_t load) const;

 private:
  Task<> watch();
  /// Gives the error that ended it.
  Task<Error> follow_nvml();
  Task<> complain_after(Duration patience);
  Task<> take(GpuSample sample);
  Task<> fall_back_on_nvidia_smi();
  void note_activity(NameMap<GpuActivity> activity);
  void note_failure(std::string failure);

  GpuFacts facts_;
  bool has_answered_ = false;
  std::string last_complaint_;
  NameMap<GpuActivity> activity_;
  /// By UUID and then by a load in percent: the uptime at which the GPU last had more, or was not watched.
  NameMap<std::array<Duration, 100>> last_above_;
  Duration sampled_at_{};
  /// The last critical error of each GPU, by UUID.
  NameMap<std::pair<std::string, Time>> faults_;
  std::int64_t samples_begun_ = 0;
  std::int64_t samples_taken_ = 0;
  std::int64_t samples_wanted_ = 0;
  Signal wanted_;
  Signal sampled_;
  Signal changed_;
  std::unique_ptr<Scope> tasks_;
};

}  // namespace drover
