#pragma once

#include <optional>
#include <vector>

#include "agent/runtime/runtime.hpp"

namespace drover {

struct GpuProcess {
  std::int64_t pid = 0;
  std::int64_t used_bytes = 0;
};

/// What a GPU or a MIG instance is doing. What the driver cannot tell is unset, as the load of a MIG instance is.
struct GpuActivity {
  /// In percent.
  std::optional<std::int64_t> load;
  std::optional<std::int64_t> used_bytes;
  std::optional<std::vector<GpuProcess>> processes;
};

/// An error that the driver has reported.
struct Xid {
  /// Of the MIG instance if the error is confined to one, and otherwise of the GPU.
  std::string uuid;
  std::int64_t number = 0;

  /// False if a program has caused it and the GPU is none the worse, or if it only gives notice.
  bool is_critical() const;
  /// Such as "Xid 79: it has fallen off the bus".
  std::string in_words() const;
};

struct GpuSample {
  /// Each MIG instance follows its GPU.
  std::vector<Gpu> gpus;
  /// By UUID.
  NameMap<GpuActivity> activity;
  /// Since the last sample.
  std::vector<Xid> errors;
};

/// Reads a line of nvml/main.c. The error is `not_found` if the host has no NVML.
Result<GpuSample> parse_gpu_sample(std::string_view line);

/// Asks NVML, through a program of ours that runs for as long as this object lives. So a driver that hangs or crashes
/// does not take the agent with it.
class NvmlReader {
 public:
  /// Takes as long as the driver does, and must not be cancelled. After an error the reader is of no more use. The
  /// error is `not_found` if NVML cannot be loaded on this host.
  Task<Result<GpuSample>> read();

 private:
  StreamPtr program_;
  std::unique_ptr<StreamReader> lines_;
};

}  // namespace drover
