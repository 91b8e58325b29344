#include "agent/runtime/docker/gpu_requests.hpp"

#include <limits>

#include "agent/runtime/gpus.hpp"
#include "io/child.hpp"

namespace drover {
namespace {

constexpr std::int64_t all_gpus = std::numeric_limits<std::int64_t>::max();

void add_list(std::string_view list, GpuClaim& claim) {
  for (const std::string_view id : split(list, ',')) {
    if (id == "all") claim.count = all_gpus;
    // A MIG instance is written GPU:INSTANCE, and takes its GPU out of use.
    claim.ids.emplace_back(split(trim(id), ':').front());
  }
}

void add_request(const GpuRequest& request, GpuClaim& claim) {
  for (const std::string& id : request.ids) add_list(id, claim);
  claim.count = std::max(claim.count, request.wants_all ? all_gpus : request.count);
}

/// Has the requests that came through `docker:` name the GPUs that were chosen. False if there are none.
bool pin_gpu_requests(json::object& body, Strings gpus, const Strings& named) {
  std::erase_if(gpus, [&](const std::string& gpu) { return std::ranges::count(named, gpu) > 0; });
  bool has_any = false;
  for (json::value& request : array_at(object_at(body, "HostConfig"), "DeviceRequests")) {
    const std::optional<GpuRequest> wanted = GpuRequest::of(Peek(request));
    has_any |= wanted.has_value();
    if (!wanted || wanted->count == 0 || wanted->count > std::ssize(gpus)) continue;
    request.as_object()["DeviceIDs"] = string_list({gpus.begin(), gpus.begin() + wanted->count});
    request.as_object()["Count"] = 0;
    gpus.erase(gpus.begin(), gpus.begin() + wanted->count);
  }
  return has_any;
}

json::object device_request_for(GpuDelivery delivery, Strings gpus) {
  if (delivery == GpuDelivery::cdi) {
    for (std::string& gpu : gpus) gpu.insert(0, cdi_gpu_prefix);
    return {{"DeviceIDs", string_list(gpus)}, {"Driver", "cdi"}};
  }
  json::object request{{"DeviceIDs", string_list(gpus)}, {"Driver", ""}};
  array_at(request, "Capabilities").emplace_back(string_list({"gpu"}));
  return request;
}

}  // namespace

Strings cdi_gpus_of(Peek info) {
  Strings names;
  for (const Peek device : info["DiscoveredDevices"].items()) {
    if (const std::string id = device["ID"].text(); id.starts_with(cdi_gpu_prefix))
      names.push_back(id.substr(cdi_gpu_prefix.size()));
  }
  return names;
}

GpuDelivery gpu_delivery_of(Peek info) {
  if (has_program("nvidia-container-runtime-hook")) return GpuDelivery::hook;
  // Engines before 28.2 list no devices, and the toolkit may write its specification after the engine has started.
  const bool will_have_specification = !info["CDISpecDirs"].items().empty() && has_program("nvidia-cdi-hook");
  if (will_have_specification || !cdi_gpus_of(info).empty()) return GpuDelivery::cdi;
  return info["Runtimes"]["nvidia"].exists() ? GpuDelivery::hook : GpuDelivery::none;
}

GpuClaim gpu_claim_of(Peek inspection) {
  GpuClaim claim;
  const Peek host_config = inspection["HostConfig"];
  for (const Peek request : host_config["DeviceRequests"].items())
    add_request(GpuRequest::of(request).value_or(GpuRequest()), claim);
  for (const Peek device : host_config["Devices"].items()) {
    if (const std::string path = device["PathOnHost"].text(); path.starts_with(gpu_device_prefix))
      claim.ids.push_back(path);
  }
  for (const Peek line : inspection["Config"]["Env"].items()) {
    const std::string text = line.text();
    const auto [name, value] = cut(text, '=').value_or(std::pair("", ""));
    // CUDA's images say "all" whether or not they are given any.
    if (name == "DROVER_GPUS" ||
        (name == "NVIDIA_VISIBLE_DEVICES" && (value != "all" || host_config["Runtime"].text() == "nvidia")))
      add_list(value, claim);
  }
  return claim;
}

void add_gpu_requests(const ContainerSpec& spec, json::object& body) {
  const GpuAllocation& gpus = spec.gpus;
  for (const std::string& path : gpus.devices) {
    json::array& devices = array_at(object_at(body, "HostConfig"), "Devices");
    const auto is_this = [&](const json::value& device) { return Peek(device)["PathInContainer"].text() == path; };
    if (std::ranges::none_of(devices, is_this))
      devices.emplace_back(json::object{{"PathOnHost", path}, {"PathInContainer", path}, {"CgroupPermissions", "rw"}});
  }
  if (gpus.names.empty() || gpus.delivery == GpuDelivery::none) return;
  if (pin_gpu_requests(body, gpus.names, spec.docker.options().gpus.ids)) return;
  array_at(object_at(body, "HostConfig"), "DeviceRequests").emplace_back(device_request_for(gpus.delivery, gpus.names));
}

}  // namespace drover
