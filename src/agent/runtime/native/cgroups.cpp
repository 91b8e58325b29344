#include "agent/runtime/native/cgroups.hpp"

#include <sys/mount.h>

#include "io/files.hpp"

namespace drover {
namespace {

constexpr std::string_view cgroup_root = "/sys/fs/cgroup";

/// The number after `key`, in a file with a key and a number on each line.
std::int64_t figure_in(std::string_view file, std::string_view key) {
  for (const std::string_view line : split(file, '\n')) {
    if (const auto halves = cut(line, ' '); halves && halves->first == key)
      return parse_integer(halves->second).value_or(0);
  }
  return 0;
}

bool has_controller(std::string_view name) {
  if (!has_cgroups_v2()) return is_folder(qualified(cgroup_root, name));
  return is_among(name, trim(read_file(qualified(cgroup_root, "cgroup.controllers"), 4096).value_or("")));
}

json::object memory_limits_for(Peek host_config) {
  json::object memory;
  const std::int64_t limit = host_config["Memory"].integer();
  const std::int64_t swap = host_config["MemorySwap"].integer();
  if (limit > 0) memory["limit"] = limit;
  // As under Docker, a container may swap as much again unless it says otherwise.
  if (limit > 0 && (has_cgroups_v2() || exists(qualified(cgroup_root, "memory/memory.memsw.limit_in_bytes"))))
    memory["swap"] = swap == 0 ? 2 * limit : swap;
  if (const std::int64_t reservation = host_config["MemoryReservation"].integer()) memory["reservation"] = reservation;
  return memory;
}

json::object cpu_limits_for(Peek host_config) {
  constexpr std::int64_t usual_period = 100'000;
  constexpr std::int64_t least_quota = 1000;
  json::object cpu;
  for (const auto& [ours, theirs] :
       {std::pair("shares", "CpuShares"), {"period", "CpuPeriod"}, {"quota", "CpuQuota"}}) {
    if (const std::int64_t value = host_config[theirs].integer()) cpu[ours] = value;
  }
  for (const auto& [ours, theirs] : {std::pair("cpus", "CpusetCpus"), {"mems", "CpusetMems"}}) {
    if (const std::string value = host_config[theirs].text(); !value.empty()) cpu[ours] = value;
  }
  if (const std::int64_t nano_cpus = host_config["NanoCpus"].integer()) {
    cpu["period"] = usual_period;
    cpu["quota"] = std::max(nano_cpus / (1'000'000'000 / usual_period), least_quota);
  }
  return cpu;
}

}  // namespace

bool has_cgroups_v2() {
  static const bool is_unified = exists(qualified(cgroup_root, "cgroup.controllers"));
  return is_unified;
}

void hide_hybrid_cgroups() {
  if (!has_cgroups_v2()) ::umount2(qualified(cgroup_root, "unified").c_str(), MNT_DETACH);
}

json::object resources_for(Peek host_config) {
  json::object resources;
  if (json::object memory = memory_limits_for(host_config); !memory.empty()) resources["memory"] = std::move(memory);
  if (json::object cpu = cpu_limits_for(host_config); !cpu.empty()) resources["cpu"] = std::move(cpu);
  // Every container has this limit by default, so a kernel without the controller must not keep all from starting.
  static const bool can_limit_processes = has_controller("pids");
  if (const std::int64_t limit = host_config["PidsLimit"].integer(); limit > 0 && can_limit_processes)
    slot_at(resources, "pids.limit") = limit;
  return resources;
}

std::string Cgroup::read(std::string_view controller, std::string_view file) const {
  const std::string path = fmt::format("{}/{}{}/{}", cgroup_root, has_cgroups_v2() ? "" : controller, path_, file);
  return std::string(trim(read_file(path, 1U << 16U).value_or("")));
}

Result<Consumption> Cgroup::consumption() const {
  const bool is_v2 = has_cgroups_v2();
  const std::optional<std::int64_t> used =
      parse_integer(read("memory", is_v2 ? "memory.current" : "memory.usage_in_bytes"));
  if (!used) return fail(Code::failed, "the kernel has no figures for it");
  const std::int64_t cache = figure_in(read("memory", "memory.stat"), is_v2 ? "inactive_file" : "total_inactive_file");
  const std::int64_t micros = is_v2 ? figure_in(read("cpu", "cpu.stat"), "usage_usec")
                                    : parse_integer(read("cpuacct", "cpuacct.usage")).value_or(0) / 1000;
  return Consumption{Duration(micros / 1000), std::max<std::int64_t>(*used - cache, 0)};
}

std::int64_t Cgroup::count_processes() const { return parse_integer(read("pids", "pids.current")).value_or(0); }

std::pair<std::string, std::string> Cgroup::freezer_setting(bool freezes) const {
  if (has_cgroups_v2()) return {fmt::format("{}{}/cgroup.freeze", cgroup_root, path_), freezes ? "1" : "0"};
  return {fmt::format("{}/freezer{}/freezer.state", cgroup_root, path_), freezes ? "FROZEN" : "THAWED"};
}

bool Cgroup::is_frozen() const {
  return has_cgroups_v2() ? figure_in(read("", "cgroup.events"), "frozen") == 1
                          : read("freezer", "freezer.state") == "FROZEN";
}

}  // namespace drover
