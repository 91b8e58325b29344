#include "agent/runtime/gpus.hpp"

#include "base/log.hpp"
#include "base/waiting.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// The node is not Ready during the first try. Without persistence mode, a host with many GPUs takes far longer.
constexpr Duration first_patience = 20s;
constexpr Duration later_patience = 5min;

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

Task<Result<std::vector<Gpu>>> ask_nvidia_smi() {
  CO_TRY_LET(list, co_await run_program({"nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"}));
  // Only the long report has the minor numbers.
  CO_TRY_LET(report, co_await run_program({"nvidia-smi", "-q"}));
  co_return parse_gpus(list, report);
}

Task<Strings> find_control_devices() {
  // After a boot some of the files are missing until the hook first runs. This makes them as the hook would.
  if (has_program("nvidia-container-cli"))
    (void)co_await with_timeout(first_patience, run_program({"nvidia-container-cli", "--load-kmods", "info"}));
  Strings devices{"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia-modeset"};
  std::erase_if(devices, [](const std::string& path) { return !exists(path); });
  co_return devices;
}

}  // namespace

bool Gpu::is_called(std::string_view id) const {
  if (id.starts_with("GPU-")) return uuid.starts_with(id);
  // Of a GPU that only --capacity tells of, nothing but the index is known.
  if (id.starts_with(gpu_device_prefix))
    return device.empty() ? id.substr(gpu_device_prefix.size()) == index : id == device;
  return id == index;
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

Task<> GpuFinder::look(Duration patience) {
  has_answer_ = false;
  if (!has_program("nvidia-smi")) co_return;
  const Result<std::vector<Gpu>> found = co_await with_timeout(patience, ask_nvidia_smi());
  if (!found && std::exchange(last_complaint_, found.error().message) != last_complaint_)
    log::warning("cannot list the GPUs, and will ask nvidia-smi again: {}", last_complaint_);
  if (!found || found->empty()) co_return;
  facts_.control_devices = co_await find_control_devices();
  facts_.found = *found;
  has_answer_ = true;
}

Task<GpuFacts> GpuFinder::find(GpuDelivery delivery) {
  if (!std::exchange(is_fresh_, false)) co_await look(first_patience);
  facts_.delivery = delivery;
  if (delivery == GpuDelivery::none && !facts_.found.empty())
    log::warning(
        "the engine cannot give containers this host's GPUs; install the NVIDIA Container Toolkit and restart it");
  co_return facts_;
}

Task<> GpuFinder::until_found() {
  if (has_answer_) co_await forever();
  for (std::int64_t tries = 0; !has_answer_; ++tries) {
    co_await sleep(back_off(1s, tries, 1min));
    co_await look(later_patience);
  }
  is_fresh_ = true;
}

}  // namespace drover
