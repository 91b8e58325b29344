#include "model/docker_features.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr std::string_view native_top_fields =
    "Hostname Domainname User Env Cmd Entrypoint WorkingDir Labels ExposedPorts Volumes StopSignal StopTimeout Tty "
    "OpenStdin StdinOnce AttachStdin AttachStdout AttachStderr Healthcheck Shell NetworkingConfig HostConfig";
constexpr std::string_view native_host_fields =
    "Binds Mounts Tmpfs CapAdd CapDrop Privileged ReadonlyRootfs GroupAdd Dns DnsOptions DnsSearch ExtraHosts Links "
    "Sysctls ShmSize PidsLimit OomScoreAdj Ulimits SecurityOpt Init NetworkMode PortBindings PidMode IpcMode UTSMode "
    "CgroupnsMode Memory MemorySwap MemoryReservation NanoCpus CpuShares CpuPeriod CpuQuota CpusetCpus CpusetMems "
    "Devices DeviceRequests LogConfig Annotations ConsoleSize";
constexpr std::string_view native_propagations = "private rprivate slave rslave";

/// The first key that is set, and is not among `known`.
std::string unknown_key_in(Peek object, std::string_view known) {
  for (const auto& member : object.members()) {
    if (!is_blank(member.value()) && !is_among(member.key(), known)) return member.key();
  }
  return "";
}

bool is_unset_or_among(Peek value, std::string_view words) {
  return value.text().empty() || is_among(value.text(), words);
}

bool is_native_bind(Peek bind) {
  const std::string text = bind.text();
  const std::vector<std::string_view> parts = split(text, ':');
  return parts.size() < 3 || std::ranges::all_of(
                                 split(parts[2], ','),
                                 [](std::string_view option) {
                                   return is_among(option, "ro rw z Z nocopy cached delegated consistent") ||
                                          is_among(option, native_propagations);
                                 });
}

bool is_native_mount(Peek mount) {
  return is_unset_or_among(mount["Type"], "bind volume tmpfs") &&
         unknown_key_in(mount["BindOptions"], "Propagation NonRecursive CreateMountpoint").empty() &&
         is_unset_or_among(mount["BindOptions"]["Propagation"], native_propagations) &&
         unknown_key_in(mount["VolumeOptions"], "NoCopy Labels DriverConfig").empty() &&
         is_unset_or_among(mount["VolumeOptions"]["DriverConfig"]["Name"], "local") &&
         unknown_key_in(mount["TmpfsOptions"], "SizeBytes Mode").empty();
}

bool is_native_security_option(Peek option) {
  std::string text = option.text();
  std::ranges::replace(text, ':', '=');
  return text.starts_with("apparmor=") || is_among(text,
                                                   "no-new-privileges no-new-privileges=true no-new-privileges=false "
                                                   "seccomp=unconfined seccomp=builtin label=disable");
}

bool is_native_device_request(Peek request) { return request["Driver"].text() == "cdi" || GpuRequest::of(request); }

/// A port that is left to the engine to choose would be known to nobody.
bool are_native_port_bindings(Peek all) {
  return std::ranges::all_of(all.members(), [](const auto& port) {
    return std::ranges::all_of(Peek(port.value()).items(), [](Peek binding) {
      return parse_integer(binding["HostPort"].text()) > 0 && !cut(binding["HostIp"].text(), ':');
    });
  });
}

std::string engine_field_of_host(Peek host) {
  if (std::string key = unknown_key_in(host, native_host_fields); !key.empty()) return key;
  const auto is_of_interface = [](const auto& setting) {
    return setting.key().find(".eth0.") != std::string_view::npos;
  };
  const std::initializer_list<std::pair<const char*, bool>> checks{
      // Its 0 is a value.
      {"MemorySwappiness", !host["MemorySwappiness"].exists()},
      {"NetworkMode", !host["NetworkMode"].text().starts_with("container:")},
      {"PidMode", is_unset_or_among(host["PidMode"], "host")},
      {"IpcMode", is_unset_or_among(host["IpcMode"], "host private shareable")},
      {"Binds", std::ranges::all_of(host["Binds"].items(), is_native_bind)},
      {"Mounts", std::ranges::all_of(host["Mounts"].items(), is_native_mount)},
      {"SecurityOpt", std::ranges::all_of(host["SecurityOpt"].items(), is_native_security_option)},
      {"DeviceRequests", std::ranges::all_of(host["DeviceRequests"].items(), is_native_device_request)},
      {"PortBindings", are_native_port_bindings(host["PortBindings"])},
      {"Sysctls", std::ranges::none_of(host["Sysctls"].members(), is_of_interface)},
      {"LogConfig", is_unset_or_among(host["LogConfig"]["Type"], "json-file local none") &&
                        unknown_key_in(host["LogConfig"]["Config"], "max-size max-file").empty()}};
  const auto* failed = std::ranges::find_if(checks, [](const auto& check) { return !check.second; });
  return failed == checks.end() ? "" : failed->first;
}

}  // namespace

std::string engine_field_in(const DockerBody& body) {
  if (body.empty()) return "";
  const Peek top(body.fields());
  if (std::string key = unknown_key_in(top, native_top_fields); !key.empty()) return key;
  if (const std::string key = engine_field_of_host(body.host_config()); !key.empty()) return "HostConfig." + key;
  for (const auto& endpoint : top["NetworkingConfig"]["EndpointsConfig"].members()) {
    if (const std::string key = unknown_key_in(Peek(endpoint.value()), "Aliases Links"); !key.empty())
      return fmt::format("NetworkingConfig.EndpointsConfig.{}.{}", std::string_view(endpoint.key()), key);
  }
  return "";
}

}  // namespace drover
