#include "cluster/gpus.hpp"

#include <algorithm>

#include "cluster/events.hpp"
#include "cluster/stopping.hpp"
#include "state/gpus.hpp"

namespace drover {
namespace {

constexpr std::size_t longest_withdrawal_cause = 200;

const GpuDevice* gpu_with_id(const NodeStatus& status, std::string_view id) {
  const auto found = std::ranges::find(status.gpu_devices, id, &GpuDevice::id);
  return found == status.gpu_devices.end() ? nullptr : &*found;
}

bool has_gpu_uuids(const NodeStatus& status) {
  return std::ranges::any_of(status.gpu_devices, [](const GpuDevice& device) { return !device.uuid.empty(); });
}

bool is_withdrawn_gpu(const NameMap<std::string>& withdrawn, const GpuDevice& device) {
  return withdrawn.contains(device.id()) || withdrawn.contains(device.parent);
}

/// A driver that does not answer, as for a while after a boot, says nothing of any GPU.
void keep_gpus_as_known(const NodeStatus& stored, NodeStatus& status) {
  status.gpu_devices = stored.gpu_devices;
  for (GpuDevice& device : status.gpu_devices) {
    if (device.state == GpuState::available || device.state == GpuState::claimed) device.state = GpuState::unknown;
  }
  if (const Quantity* capacity = lookup(stored.capacity, gpu_resource))
    status.capacity[std::string(gpu_resource)] = *capacity;
}

void withdraw_vanished_gpus(const NodeStatus& stored, NodeStatus& status, NameMap<std::string>& withdrawn) {
  std::vector<GpuDevice> missing;
  for (const GpuDevice& known : stored.gpu_devices) {
    if (known.uuid.empty() || gpu_with_id(status, known.uuid) != nullptr) continue;
    // A MIG instance goes with its GPU, or because an admin has partitioned that anew.
    if (!known.parent.empty() && !withdrawn.contains(known.uuid)) continue;
    withdrawn.emplace(known.uuid, "it has vanished");
    GpuDevice& gone = missing.emplace_back(known);
    gone.state = GpuState::missing;
    gone.links.clear();
  }
  // `--capacity` must not make up a GPU in the place of one that has gone.
  if (!missing.empty()) std::erase_if(status.gpu_devices, [](const GpuDevice& device) { return device.uuid.empty(); });
  status.gpu_devices.insert(status.gpu_devices.end(), missing.begin(), missing.end());
}

/// The id of the GPU that was known by `name`. That differs once NVML has told of a GPU that went by its index.
std::string present_id_of(const NodeStatus& status, const std::string& name) {
  const auto found = std::ranges::find(status.gpu_devices, name, &GpuDevice::index);
  return found == status.gpu_devices.end() ? name : found->id();
}

/// The replicas of the last release hold their GPUs by index. Their containers are not touched.
void rename_held_gpus(Transaction& transaction, const Node& node) {
  for (const Replica* replica : transaction.state().node(node.meta.name)->members()) {
    Strings ids = replica->spec.gpus;
    for (std::string& id : ids) id = present_id_of(node.status, id);
    if (ids != replica->spec.gpus) transaction.edit(*replica, [&](Replica& next) { next.spec.gpus = std::move(ids); });
  }
}

void stop_holders_of_lost_gpus(Transaction& transaction, const Node& before, const Node& after) {
  const auto is_lost = [&](const std::string& id) {
    if (const GpuDevice* device = gpu_with_id(after.status, id))
      return is_withdrawn_gpu(after.spec.withdrawn_gpus, *device);
    const GpuDevice* known = gpu_with_id(before.status, id);
    return after.spec.withdrawn_gpus.contains(id) || (known != nullptr && !known->uuid.empty());
  };
  for (const Replica* replica : ReplicaSet(transaction.state().node(after.meta.name)->replicas)) {
    if (replica->is_stopping() || replica->status.phase == Phase::succeeded ||
        std::ranges::none_of(replica->spec.gpus, is_lost))
      continue;
    if (!replica->is_assigned()) {
      cancel_reservation(transaction, *replica);
      continue;
    }
    record_event(transaction, *replica, Severity::warning, "GpuWithdrawn",
                 fmt::format("a GPU that it has on {} was withdrawn", after.meta.name));
    // A Job keeps the log of each run, and nothing replaces a container from `docker run`.
    const bool is_kept = replica->spec.run || replica->spec.manual;
    begin_stop(transaction, *replica, StopCause::gpu_withdrawn,
               {.remains = is_kept ? Remains::kept : Remains::removed});
  }
}

void record_gpu_events(Transaction& transaction, const Node& before, const Node& after) {
  for (const auto& [id, cause] : after.spec.withdrawn_gpus) {
    if (!before.spec.withdrawn_gpus.contains(id))
      record_event(transaction, after, Severity::warning, "GpuWithdrawn",
                   fmt::format("the GPU {} is withdrawn: {}", id, cause));
  }
  for (const auto& [id, cause] : before.spec.withdrawn_gpus) {
    if (!after.spec.withdrawn_gpus.contains(present_id_of(after.status, id)))
      record_event(transaction, after, Severity::normal, "GpuRestored",
                   fmt::format("the GPU {} is no longer withdrawn", id));
  }
  if (!after.status.gpu_failure.empty() && after.status.gpu_failure != before.status.gpu_failure)
    record_event(transaction, after, Severity::warning, "GpuDriver", after.status.gpu_failure);
}

}  // namespace

NameMap<std::string> review_gpus(const Node& stored, NodeStatus& status) {
  NameMap<std::string> withdrawn;
  if (!status.gpu_failure.empty() && has_gpu_uuids(stored.status) && !has_gpu_uuids(status)) {
    keep_gpus_as_known(stored.status, status);
    withdrawn = stored.spec.withdrawn_gpus;
  } else {
    for (const auto& [id, cause] : stored.spec.withdrawn_gpus) withdrawn[present_id_of(status, id)] = cause;
    for (const GpuDevice& device : status.gpu_devices) {
      // An agent repeats the last fault, also after an admin has restored the GPU.
      const GpuDevice* known = gpu_with_id(stored.status, device.id());
      if (!device.fault.empty() && (known == nullptr || known->fault_time != device.fault_time))
        withdrawn.emplace(device.id(), device.fault);
    }
    withdraw_vanished_gpus(stored.status, status, withdrawn);
  }
  offer_gpus(withdrawn, status);
  return withdrawn;
}

void resolve_withdrawn_gpus(const Node& stored, NodeSpec& spec, ValidationErrors& faults) {
  NameMap<std::string> resolved;
  for (const auto& [name, cause] : spec.withdrawn_gpus) {
    const std::string field = "spec.withdrawnGpus." + name;
    const GpuDevice* device = find_gpu(stored, name);
    const auto is_meant = [&wanted = name](const GpuDevice& one) {
      return one.index != wanted && one.is_called(wanted);
    };
    if (device == nullptr && !stored.spec.withdrawn_gpus.contains(name)) {
      faults.add(field, "the node has no such GPU; give a UUID or an index from drover gpu list");
    } else if (std::ranges::count_if(stored.status.gpu_devices, is_meant) > 1) {
      faults.add(field, "the UUIDs of several GPUs start like that");
    } else if (cause.empty() || cause.size() > longest_withdrawal_cause) {
      faults.add(field, fmt::format("give the cause, in at most {} bytes", longest_withdrawal_cause));
    }
    resolved[device == nullptr ? name : device->id()] = cause;
  }
  spec.withdrawn_gpus = std::move(resolved);
}

void offer_gpus(const NameMap<std::string>& withdrawn, NodeStatus& status) {
  if (status.gpu_devices.empty()) return;
  // Restoring a GPU that is not there forgets it.
  std::erase_if(status.gpu_devices, [&](const GpuDevice& device) {
    return device.state == GpuState::missing && !withdrawn.contains(device.id());
  });
  status.gpus.clear();
  for (const GpuDevice& device : status.gpu_devices) {
    if (device.state == GpuState::available && !is_withdrawn_gpu(withdrawn, device)) status.gpus.push_back(device.id());
  }
  if (status.capacity.contains(gpu_resource))
    status.allocatable[std::string(gpu_resource)] = quantity_of(gpu_resource, std::ssize(status.gpus) * whole_gpu);
}

void act_on_gpus(Transaction& transaction, const Node& before, const Node& after) {
  record_gpu_events(transaction, before, after);
  if (before.status.gpu_devices.empty() && after.status.gpu_devices.empty()) return;
  rename_held_gpus(transaction, after);
  stop_holders_of_lost_gpus(transaction, before, after);
}

}  // namespace drover
