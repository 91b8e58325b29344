#include "agent/workers/container_gpus.hpp"

#include <algorithm>

#include "model/needs.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// The containers share out the replica's GPUs in order. An init container runs alone, and takes the first.
Strings gpus_for(const AssignmentContext& context, const Container& container) {
  const Strings& all = context.assignment.gpus;
  if (container.docker.options().gpus.wants_all) return all;
  const std::vector<Container>& mains = context.replica_template().containers;
  const auto own = std::ranges::find(mains, container.name, &Container::name);
  std::int64_t taken = 0;
  for (auto earlier = mains.begin(); own != mains.end() && earlier != own; ++earlier)
    taken += requests_of(*earlier)[gpu_resource];
  const std::int64_t first = taken / whole_gpu;
  return {all.begin() + std::min(first, std::ssize(all)),
          all.begin() + std::min(first + gpu_count_of(requests_of(container)[gpu_resource]), std::ssize(all))};
}

/// NVIDIA's hook opens the devices' cgroup behind the runtime's back, so `systemctl daemon-reload` or an update of the
/// container closes it again. Devices that the runtime was told of stay open.
Strings device_files_of(const GpuFacts& facts, const Strings& ids) {
  Strings paths;
  for (const std::string& id : ids) {
    const Gpu* gpu = facts.find(id);
    if (gpu != nullptr && !gpu->device.empty()) paths.push_back(gpu->device);
  }
  if (!paths.empty()) paths.insert(paths.end(), facts.control_devices.begin(), facts.control_devices.end());
  return paths;
}

/// What to call a GPU to the runtime. `named` are the names in the container's own `docker:` field.
std::string runtime_name_of(const GpuFacts& facts, const Gpu& gpu, const Strings& named) {
  const auto own = std::ranges::find_if(named, [&](const std::string& name) { return gpu.is_called(name); });
  if (own != named.end()) return *own;
  // Older toolkits write a CDI specification with indexes alone.
  const bool knows_uuid = facts.delivery != GpuDelivery::cdi || std::ranges::count(facts.cdi_devices, gpu.uuid) > 0;
  return facts.has_nvml && knows_uuid ? gpu.uuid : gpu.index;
}

void add_share_variables(const Gpu* gpu, std::int64_t share, ContainerSpec& spec) {
  spec.forced_env.emplace_back("DROVER_GPU_SHARE", quantity_of(gpu_resource, share).text());
  if (gpu != nullptr && gpu->memory_bytes > 0)
    spec.forced_env.emplace_back("DROVER_GPU_MEMORY", std::to_string(gpu->memory_bytes * share / whole_gpu));
}

}  // namespace

void add_gpus(const AssignmentContext& context, const Container& container, ContainerSpec& spec) {
  const GpuFacts& facts = context.host.gpus;
  const DockerOptions& docker = container.docker.options();
  // Without NVML, which GPU a UUID stands for shows only once the container holds it.
  const bool is_unresolved =
      !facts.has_nvml && std::ranges::any_of(docker.gpus.ids, [](const std::string& id) { return !parse_integer(id); });
  const Strings ids = is_unresolved ? Strings() : gpus_for(context, container);
  Strings indexes;
  for (const std::string& id : ids) {
    const Gpu* gpu = facts.find(id);
    indexes.push_back(gpu == nullptr ? id : gpu->index);
    spec.gpus.names.push_back(gpu == nullptr ? id : runtime_name_of(facts, *gpu, docker.gpus.ids));
  }
  spec.gpus.delivery = facts.delivery;
  if (facts.delivery == GpuDelivery::hook)
    spec.gpus.devices = device_files_of(facts, is_unresolved ? docker.gpus.ids : ids);

  // Where NVIDIA's runtime is the default, this variable alone hands out GPUs, and CUDA's images set it to all.
  const bool has_gpus = context.host.has_gpus || !ids.empty();
  if (has_gpus && !docker.chooses_devices)
    spec.forced_env.emplace_back("NVIDIA_VISIBLE_DEVICES", ids.empty() ? "void" : join(spec.gpus.names, ","));
  if (has_gpus) spec.forced_env.emplace_back("DROVER_GPUS", join(indexes, ","));
  if (ids.empty()) return;
  spec.labels[labels::gpus] = join(ids, ",");
  if (const std::int64_t amount = requests_of(container)[gpu_resource]; amount < whole_gpu)
    add_share_variables(facts.find(ids.front()), amount, spec);
}

}  // namespace drover
