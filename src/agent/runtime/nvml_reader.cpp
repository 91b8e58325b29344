#include "agent/runtime/nvml_reader.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "agent/runtime/gpus.hpp"
#include "agent/runtime/nvml_program.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// It runs from memory, since the data folder may be mounted `noexec`.
Result<StreamPtr> start_nvml_program(Loop& loop) {
  // MFD_EXEC, which kernels before 6.3 do not know, and later ones may insist on.
  constexpr unsigned executable = 0x10;
  int number = ::memfd_create("drover-nvml", MFD_CLOEXEC | executable);
  if (number < 0 && errno == EINVAL) number = ::memfd_create("drover-nvml", MFD_CLOEXEC);
  if (number < 0) return system_failure("cannot make a file in memory");
  const FileDescriptor file(number);
  const std::string_view program = nvml_program();
  if (::write(number, program.data(), program.size()) != std::ssize(program))
    return system_failure("cannot write a file in memory");
  return start_program(loop, {fmt::format("/proc/self/fd/{}", number)});
}

GpuActivity activity_of(Peek device) {
  GpuActivity activity;
  if (device["load"].exists()) activity.load = device["load"].integer();
  if (device["used"].exists()) activity.used_bytes = device["used"].integer();
  if (!device["processes"].exists()) return activity;
  std::vector<GpuProcess>& processes = activity.processes.emplace();
  for (const Peek process : device["processes"].items())
    processes.push_back({process["pid"].integer(), std::max<std::int64_t>(process["used"].integer(), 0)});
  return activity;
}

Gpu add_to_sample(Peek device, Gpu gpu, GpuSample& sample) {
  gpu.index += std::to_string(device["index"].integer());
  gpu.uuid = device["uuid"].text();
  gpu.model = device["model"].text();
  gpu.memory_bytes = device["memory"].integer();
  gpu.is_partitioned = device["instances"].exists();
  for (const Peek other : device["links"].items()) gpu.links.push_back(std::to_string(other.integer()));
  sample.activity[gpu.uuid] = activity_of(device);
  sample.gpus.push_back(gpu);
  return gpu;
}

/// A MIG GPU instance may hold several compute instances, and each of those is a device.
Strings struck_by(Peek error, Peek gpus) {
  if (!error["instance"].exists()) return {error["uuid"].text()};
  Strings uuids;
  for (const Peek gpu : gpus.items()) {
    if (gpu["uuid"].text() != error["uuid"].text()) continue;
    if (!gpu["instances"].exists()) uuids.push_back(gpu["uuid"].text());
    for (const Peek instance : gpu["instances"].items()) {
      if (instance["instance"].integer() == error["instance"].integer()) uuids.push_back(instance["uuid"].text());
    }
  }
  return uuids;
}

}  // namespace

bool Xid::is_critical() const {
  // The first six are those that NVIDIA's device plugin for Kubernetes lets pass. 63 and 92 tell of memory errors that
  // were corrected, and 94 of one that was contained in the program that met it.
  static constexpr std::array<std::int64_t, 9> harmless{13, 31, 43, 45, 68, 109, 63, 92, 94};
  return std::ranges::count(harmless, number) == 0;
}

std::string Xid::in_words() const {
  static const std::map<std::int64_t, std::string_view> meanings{
      {48, "a double-bit ECC error"},    {64, "it could not remap faulty memory"}, {74, "an NVLink error"},
      {79, "it has fallen off the bus"}, {95, "an uncontained ECC error"},         {119, "its firmware did not answer"},
      {120, "its firmware has failed"}};
  const std::string_view* meaning = lookup(meanings, number);
  return meaning == nullptr ? fmt::format("Xid {}", number) : fmt::format("Xid {}: {}", number, *meaning);
}

Result<GpuSample> parse_gpu_sample(std::string_view line) {
  constexpr std::size_t longest_failure = 300;
  TRY_LET(parsed, parse_json(line));
  const Peek all(parsed);
  if (all["noLibrary"].exists()) return fail(Code::not_found, "{}", all["noLibrary"].text());
  if (!all["gpus"].exists()) return fail(Code::failed, "{}", trim(all["failure"].text().substr(0, longest_failure)));
  GpuSample sample;
  for (const Peek device : all["gpus"].items()) {
    // Under WSL there is no minor number.
    const std::string file =
        device["minor"].exists() ? fmt::format("{}{}", gpu_device_prefix, device["minor"].integer()) : "";
    const Gpu gpu = add_to_sample(device, {.device = file}, sample);
    for (const Peek instance : device["instances"].items())
      add_to_sample(instance, {.index = gpu.index + ":", .device = file, .parent = gpu.uuid}, sample);
  }
  for (const Peek error : all["errors"].items()) {
    for (const std::string& uuid : struck_by(error, all["gpus"]))
      sample.errors.push_back({uuid, error["xid"].integer()});
  }
  return sample;
}

Task<Result<GpuSample>> NvmlReader::read() {
  if (!program_) {
    Result<StreamPtr> started = start_nvml_program(co_await CurrentLoop());
    // A host without glibc has no loader for it.
    if (!started) co_return fail(Code::not_found, "{}", started.error().message);
    program_ = std::move(*started);
    lines_ = std::make_unique<StreamReader>(*program_);
  }
  const Result<> asked = co_await program_->write("?");
  const Result<std::optional<std::string>> line = co_await lines_->line();
  const std::string text = asked && line ? line->value_or("") : "";
  if (text.empty()) co_return fail(Code::failed, "the program that reads it has ended");
  co_return parse_gpu_sample(text);
}

}  // namespace drover
