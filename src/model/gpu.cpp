#include "model/gpu.hpp"

#include <algorithm>
#include <cctype>

namespace drover {
namespace {

/// A dot does not part words, since MIG profiles are called like `1g.10gb`.
Strings words_of_model(std::string_view model) {
  Strings words(1);
  for (const char letter : lowercase(model)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.') {
      words.back() += letter;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

bool has_run_of_words(const Strings& words, const std::string& wanted) {
  for (std::size_t first = 0; first < words.size(); ++first) {
    std::string run;
    for (std::size_t next = first; next < words.size() && run.size() < wanted.size(); ++next) run += words[next];
    if (run == wanted) return true;
  }
  return false;
}

bool is_of_model(const GpuDevice& device, const std::string& wanted) {
  if (!names_gpu_model(wanted, device.model)) return false;
  // Who asks for an A100 does not mean a seventh of one.
  return device.parent.empty() || !names_gpu_model(wanted, device.model.substr(0, device.model.find(" MIG")));
}

}  // namespace

bool names_gpu_model(std::string_view wanted, std::string_view model) {
  const Strings words = words_of_model(model);
  const Strings asked = words_of_model(wanted);
  return !asked.empty() &&
         std::ranges::all_of(asked, [&](const std::string& word) { return has_run_of_words(words, word); });
}

bool GpuDevice::is_called(std::string_view name) const {
  return name == index || name == uuid ||
         ((name.starts_with("GPU-") || name.starts_with("MIG-")) && uuid.starts_with(name));
}

void GpuDevice::describe(Fields<GpuDevice>& fields) {
  fields.add("index", &GpuDevice::index, "As `nvidia-smi` numbers it. `0:1` is a MIG instance of GPU 0.");
  fields.add("uuid", &GpuDevice::uuid, "What identifies it. Without NVML it has none, and goes by its index.");
  fields.add("model", &GpuDevice::model, "As its driver calls it.");
  fields.add("memory", &GpuDevice::memory, "All that it has.");
  fields.add("parent", &GpuDevice::parent, "For a MIG instance, the UUID of its GPU.");
  fields.add("links", &GpuDevice::links, "The indexes of the GPUs that NVLink joins it to.");
  fields.add("state", &GpuDevice::state, "It is handed out if it is Available, and not in `spec.withdrawnGpus`.")
      .always();
  fields.add("fault", &GpuDevice::fault, "Its last critical error since the agent started.");
  fields.add("faultTime", &GpuDevice::fault_time, "When that was.");
}

bool GpuDemand::is_met_by(const GpuDevice& device, std::int64_t amount) const {
  // A CUDA process sees only one MIG instance, and NCCL cannot join them.
  if (!device.parent.empty() && amount > whole_gpu) return false;
  // Drivers report a little less than a card is sold with, such as 81559Mi for an H100 of 80 GB.
  constexpr std::int64_t gibibyte = std::int64_t{1} << 30U;
  const std::int64_t nominal = (device.memory.whole() + gibibyte - 1) / gibibyte * gibibyte;
  if (nominal * gpu_share_of(amount) / whole_gpu < memory_bytes) return false;
  return models.empty() ||
         std::ranges::any_of(models, [&](const std::string& wanted) { return is_of_model(device, wanted); });
}

std::string GpuDemand::in_words() const {
  std::string words = models.empty() ? "" : " of the model " + join(models, " or ");
  if (memory_bytes != 0) words += fmt::format(" with {} of memory", Quantity::of_bytes(memory_bytes).text());
  return words;
}

}  // namespace drover
