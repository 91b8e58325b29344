#include "agent/runtime/gpus.hpp"

#include <algorithm>

#include "base/waiting.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

constexpr Duration toolkit_patience = 20s;

/// By UUID. Under WSL the minor number is N/A.
NameMap<std::string> device_files_in(std::string_view report) {
  NameMap<std::string> devices;
  std::string uuid;
  for (const std::string_view line : split(report, '\n')) {
    const auto [name, value] = cut(line, ':').value_or(std::pair("", ""));
    if (trim(name) == "GPU UUID") uuid = trim(value);
    if (trim(name) == "Minor Number" && parse_integer(trim(value)))
      devices[uuid] = fmt::format("{}{}", gpu_device_prefix, trim(value));
  }
  return devices;
}

}  // namespace

Task<Result<std::vector<Gpu>>> ask_nvidia_smi() {
  CO_TRY_LET(list, co_await run_program({"nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"}));
  // Only the long report has the minor numbers.
  CO_TRY_LET(report, co_await run_program({"nvidia-smi", "-q"}));
  co_return parse_gpus(list, report);
}

Task<Strings> find_control_devices() {
  // After a boot some of the files are missing until the hook first runs. This makes them as the hook would.
  if (has_program("nvidia-container-cli"))
    (void)co_await with_timeout(toolkit_patience, run_program({"nvidia-container-cli", "--load-kmods", "info"}));
  Strings devices{"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia-modeset"};
  std::erase_if(devices, [](const std::string& path) { return !exists(path); });
  co_return devices;
}

bool Gpu::is_called(std::string_view id) const {
  if (id.starts_with("GPU-") || id.starts_with("MIG-")) return uuid.starts_with(id);
  // Of a GPU that only --capacity tells of, nothing but the index is known.
  if (id.starts_with(gpu_device_prefix))
    return device.empty() ? id.substr(gpu_device_prefix.size()) == index : id == device;
  return id == index;
}

const Gpu* GpuFacts::find(std::string_view id) const {
  const auto gpu = std::ranges::find_if(found, [&](const Gpu& one) { return one.is_called(id); });
  return gpu == found.end() ? nullptr : &*gpu;
}

std::vector<Gpu> parse_gpus(std::string_view list, std::string_view report) {
  NameMap<std::string> devices = device_files_in(report);
  std::vector<Gpu> gpus;
  for (const std::string_view line : split(list, '\n')) {
    const auto fields = cut(line, ',');
    if (!fields || !parse_integer(trim(fields->first))) continue;
    const std::string uuid(trim(fields->second));
    gpus.push_back({std::string(trim(fields->first)), uuid, devices[uuid]});
  }
  return gpus;
}

}  // namespace drover
