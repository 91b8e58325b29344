#include "agent/runtime/simulated/simulated_gpus.hpp"

#include "model/gpu.hpp"

namespace drover {

Result<SimulatedGpus> SimulatedGpus::parse(std::string_view text) {
  constexpr std::int64_t most = 64;
  constexpr std::int64_t least_memory = std::int64_t{1} << 20U;
  const std::vector<std::string_view> parts = split(text, ':');
  SimulatedGpus gpus{.count = parts.empty() ? -1 : parse_integer(parts[0]).value_or(-1)};
  if (parts.size() > 1) gpus.model = parts[1];
  if (parts.size() > 2) gpus.memory_bytes = Quantity::parse(parts[2]).value_or(Quantity()).whole();
  if (parts.size() > 3 || gpus.count < 0 || gpus.count > most || !names_gpu_model(gpus.model, gpus.model) ||
      gpus.memory_bytes < least_memory)
    return fail(Code::bad_request, "{} is not COUNT[:MODEL[:MEMORY]] with at most {} GPUs, such as 8:A100:80Gi",
                quote(text), most);
  return gpus;
}

GpuFacts SimulatedGpus::facts_of(const Strings& kinds, std::int64_t number, std::string_view node) {
  if (kinds.empty()) return {};
  const SimulatedGpus kind = parse(kinds[(number - 1) % std::ssize(kinds)]).value();
  GpuFacts facts{.delivery = GpuDelivery::hook, .has_nvml = true};
  for (std::int64_t index = 0; index < kind.count; ++index)
    facts.found.push_back({.index = std::to_string(index),
                           .uuid = fmt::format("GPU-{}-{:02}", node, index),
                           .model = kind.model,
                           .memory_bytes = kind.memory_bytes});
  return facts;
}

}  // namespace drover
