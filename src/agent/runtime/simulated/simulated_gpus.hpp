#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// What `--simulate-gpus` gives one node.
struct SimulatedGpus {
  std::int64_t count = 0;
  std::string model = "Simulated";
  std::int64_t memory_bytes = std::int64_t{16} << 30U;

  /// From COUNT[:MODEL[:MEMORY]].
  static Result<SimulatedGpus> parse(std::string_view text);
  /// The nodes take the `kinds` in turn, each of which has passed `parse`. `number` is counted from 1.
  static GpuFacts facts_of(const Strings& kinds, std::int64_t number, std::string_view node);
};

}  // namespace drover
