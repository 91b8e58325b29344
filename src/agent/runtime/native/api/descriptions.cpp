#include "agent/runtime/native/api/descriptions.hpp"

#include <sys/sysinfo.h>

#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/health.hpp"
#include "agent/runtime/network_figures.hpp"
#include "io/wiring.hpp"
#include "model/network.hpp"

namespace drover {
namespace {

std::string docker_time(Time time) { return time == Time() ? "0001-01-01T00:00:00Z" : format_time(time); }

json::array described_mounts(const ContainerRecord& container, const NativeVolumes& volumes) {
  json::array all;
  for (const ContainerMount& mount : container.mounts()) {
    json::object entry{
        {"Type", "bind"}, {"Source", mount.source}, {"Destination", mount.target}, {"RW", !mount.read_only}};
    if (mount.type == DockerMount::Type::tmpfs) entry["Type"] = "tmpfs";
    if (mount.type == DockerMount::Type::volume) {
      entry["Type"] = "volume";
      entry["Source"] = volumes.data_folder(mount.source);
      entry.insert({{"Name", mount.source}, {"Driver", "local"}});
    }
    all.emplace_back(std::move(entry));
  }
  return all;
}

json::object described_networks(const NativeContainer& container) {
  json::object networks;
  if (container.record->is_on_host_network()) object_at(networks, "host");
  if (const std::optional<Wiring>& wiring = container.record->wiring)
    networks[cluster_network_name] = docker_endpoint_of(container.is_running() ? wiring : std::nullopt);
  return networks;
}

/// By `PORT/PROTOCOL`: its bindings, or null for one that is only exposed.
json::object described_ports(const NativeContainer& container) {
  json::object ports;
  if (!container.is_running() || !container.record->wiring) return ports;
  for (const auto& exposed : container.record->config()["ExposedPorts"].members()) ports[exposed.key()] = nullptr;
  for (const DockerPortBinding& port : DockerOptions::parse(container.record->config()).port_bindings)
    array_at(ports, fmt::format("{}/{}", port.container_port, port.protocol))
        .emplace_back(json::object{{"HostIp", port.host_ip.empty() ? "0.0.0.0" : port.host_ip},
                                   {"HostPort", std::to_string(port.host_port)}});
  return ports;
}

std::string status_line_of(const NativeContainer& container, Time now) {
  const ContainerRun& run = container.run;
  if (run.number == 0) return "Created";
  if (run.exit_code) return fmt::format("Exited ({}) {} ago", *run.exit_code, format_age(now - run.finished));
  std::string line = "Up " + format_age(now - run.started);
  if (run.health != Health::unchecked)
    line += fmt::format(" ({}{})", run.health == Health::starting ? "health: " : "", word_for(run.health));
  return line;
}

}  // namespace

std::string_view status_word_of(const NativeContainer& container) {
  if (container.is_running()) return container.run.is_frozen ? "paused" : "running";
  return container.run.number == 0 ? "created" : "exited";
}

json::object listing_of(const NativeContainer& container, const NativeVolumes& volumes, Time now) {
  const ContainerRecord& record = *container.record;
  json::object entry{{"Id", record.id},
                     {"Names", string_list({"/" + record.name})},
                     {"Image", record.config()["Image"].text()},
                     {"ImageID", record.image_id},
                     {"Command", join(record.command(), " ")},
                     {"Created", record.created.time_since_epoch() / 1s},
                     {"Labels", record.config()["Labels"].members()},
                     {"State", status_word_of(container)},
                     {"Status", status_line_of(container, now)},
                     {"Mounts", described_mounts(record, volumes)},
                     {"Ports", json::array()}};
  slot_at(entry, "HostConfig.NetworkMode") = record.host_config()["NetworkMode"].text();
  slot_at(entry, "NetworkSettings.Networks") = described_networks(container);
  for (const auto& port : described_ports(container)) {
    const std::vector<std::string_view> halves = split(port.key(), '/');
    const json::object inner{{"PrivatePort", parse_integer(halves.front()).value_or(0)}, {"Type", halves.back()}};
    if (port.value().is_null()) append_at(entry, "Ports", inner);
    for (const Peek binding : Peek(port.value()).items()) {
      json::object published = inner;
      published.insert(
          {{"IP", binding["HostIp"].text()}, {"PublicPort", parse_integer(binding["HostPort"].text()).value_or(0)}});
      append_at(entry, "Ports", std::move(published));
    }
  }
  return entry;
}

json::object inspection_of(const NativeContainer& container, const NativeVolumes& volumes) {
  const ContainerRecord& record = *container.record;
  const ContainerRun& run = container.run;
  const Strings command = record.command();
  json::object config = record.body;
  config.erase("HostConfig");
  config.erase("NetworkingConfig");
  json::object state{{"Status", status_word_of(container)},
                     {"Running", container.is_running()},
                     {"Paused", run.is_frozen},
                     {"Restarting", false},
                     {"OOMKilled", run.is_out_of_memory},
                     {"Dead", false},
                     {"Pid", container.facts().pid},
                     {"ExitCode", run.exit_code.value_or(0)},
                     {"Error", ""},
                     {"StartedAt", docker_time(run.started)},
                     {"FinishedAt", docker_time(run.finished)}};
  if (run.health != Health::unchecked) slot_at(state, "Health.Status") = word_for(run.health);
  return {{"Id", record.id},
          {"Name", "/" + record.name},
          {"Created", format_time(record.created)},
          {"Path", command.front()},
          {"Args", string_list({command.begin() + 1, command.end()})},
          {"Image", record.image_id},
          {"Driver", "overlay2"},
          {"Platform", "linux"},
          {"RestartCount", 0},
          {"State", std::move(state)},
          {"Config", std::move(config)},
          {"HostConfig", record.host_config().members()},
          {"Mounts", described_mounts(record, volumes)},
          {"NetworkSettings",
           json::object{{"Networks", described_networks(container)}, {"Ports", described_ports(container)}}}};
}

json::object statistics_of(const NativeContainer& container, Time now) {
  const Cgroup cgroup(container.run_id());
  const Consumption used = cgroup.consumption().value_or(Consumption());
  struct sysinfo host{};
  ::sysinfo(&host);
  const std::int64_t limit = container.record->host_config()["Memory"].integer();
  const std::int64_t cpus = ::get_nprocs();
  json::object sample{{"id", container.record->id}, {"name", "/" + container.record->name}, {"read", format_time(now)}};
  slot_at(sample, "pids_stats.current") = cgroup.count_processes();
  slot_at(sample, "memory_stats.usage") = used.memory_bytes;
  slot_at(sample, "memory_stats.limit") = limit > 0 ? limit : static_cast<std::int64_t>(host.totalram * host.mem_unit);
  slot_at(sample, "cpu_stats.cpu_usage.total_usage") = std::chrono::nanoseconds(used.cpu).count();
  slot_at(sample, "cpu_stats.online_cpus") = cpus;
  // Clients take only the difference between two samples, which is the time that all the CPUs had.
  slot_at(sample, "cpu_stats.system_cpu_usage") = std::chrono::nanoseconds(now - container.run.started).count() * cpus;
  if (container.record->wiring) sample["networks"] = network_figures_of(container.run.pid);
  return sample;
}

}  // namespace drover
