#include "api/rest/views/gpu_usage.hpp"

#include <cmath>

namespace drover {
namespace {

void add_gpu_figures(const Meter& meter, std::string_view node, std::string_view subject, json::object& entry) {
  for (const auto& [field, metric] :
       {std::pair("loadPercent", wire::gpu_metrics::load), std::pair("usedBytes", wire::gpu_metrics::memory),
        std::pair("memoryBytes", wire::gpu_metrics::capacity)}) {
    if (const Result<double> value = meter.value(node, subject, metric)) entry[field] = std::llround(*value);
  }
}

}  // namespace

json::object gpu_usage_of(const State& state, const Replica& replica, const Meter& meter) {
  json::object entry{{"ids", string_list(replica.spec.gpus)},
                     {"shareMillis", gpu_share_of(state.revision_of(replica).needs.resources[gpu_resource])}};
  add_gpu_figures(meter, replica.spec.node, replica.meta.uid, entry);
  return entry;
}

json::array gpu_usage_of(const NodeView& node, const Meter& meter) {
  json::array entries;
  for (const GpuDevice& device : node.node->status.gpu_devices) {
    Strings holders;
    for (const GpuHold& hold : node.gpus) {
      if (hold.id == device.id()) holders.push_back(qualified(hold.holder->meta.ns, hold.holder->meta.name));
    }
    std::ranges::sort(holders);
    json::object entry{{"id", device.id()}, {"index", device.index}, {"model", device.model}};
    if (!device.parent.empty()) entry["parent"] = device.parent;
    entry["replicas"] = string_list(holders);
    add_gpu_figures(meter, node.name, device.id(), entry);
    entries.emplace_back(std::move(entry));
  }
  return entries;
}

}  // namespace drover
