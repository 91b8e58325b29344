#include "agent/gpus.hpp"

#include "base/log.hpp"
#include "base/waiting.hpp"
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

void add_request(Peek request, GpuClaim& claim) {
  const bool is_for_gpus = GpuRequest::of(request).has_value();
  for (const Peek id : request["DeviceIDs"].items()) {
    const std::string text = id.text();
    if (const auto cdi = cut(text, '='); is_for_gpus || (cdi && cdi->first == "nvidia.com/gpu"))
      add_list(cdi ? cdi->second : text, claim);
  }
  if (is_for_gpus)
    claim.count = std::max(claim.count, request["Count"].integer() < 0 ? all_gpus : request["Count"].integer());
}

}  // namespace

std::vector<Gpu> parse_gpu_list(std::string_view text) {
  std::vector<Gpu> gpus;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = cut(line, ',');
    if (fields && parse_integer(trim(fields->first)))
      gpus.push_back({std::string(trim(fields->first)), std::string(trim(fields->second))});
  }
  return gpus;
}

Task<std::vector<Gpu>> find_gpus() {
  if (!has_program("nvidia-smi")) co_return std::vector<Gpu>();
  const Result<std::string> listed =
      co_await with_timeout(20s, run_program({"nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"}));
  if (!listed) log::warning("cannot list the GPUs, so there are only those of --capacity: {}", listed.error().message);
  co_return parse_gpu_list(listed.value_or(""));
}

GpuClaim gpu_claim_of(Peek inspection) {
  GpuClaim claim;
  const Peek host_config = inspection["HostConfig"];
  for (const Peek request : host_config["DeviceRequests"].items()) add_request(request, claim);
  for (const Peek device : host_config["Devices"].items()) {
    constexpr std::string_view prefix = "/dev/nvidia";
    if (const std::string path = device["PathOnHost"].text(); path.starts_with(prefix))
      claim.ids.push_back(path.substr(prefix.size()));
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

}  // namespace drover
