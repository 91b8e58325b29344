#include "model/privileges.hpp"

#include <cmath>

namespace drover {
namespace {

constexpr std::string_view harmless_body =
    "Hostname Domainname User WorkingDir StopSignal AttachStdin AttachStdout AttachStderr Tty OpenStdin StdinOnce "
    "ArgsEscaped NetworkDisabled Env Cmd Entrypoint OnBuild Shell StopTimeout Labels ExposedPorts Volumes Healthcheck";
constexpr std::string_view harmless_host_config =
    "CpusetCpus CpusetMems Memory CpuPeriod CpuQuota MemoryReservation MemorySwap MemorySwappiness NanoCpus PidsLimit "
    "ShmSize Init AutoRemove PublishAllPorts ReadonlyRootfs CapDrop Dns DnsOptions DnsSearch ExtraHosts GroupAdd "
    "Sysctls ConsoleSize RestartPolicy PortBindings";

/// Nothing if the path steps up, which could lead anywhere through a link.
std::optional<Strings> steps_of(std::string_view path) {
  Strings steps;
  for (const std::string_view step : split(path, '/')) {
    if (step == "..") return std::nullopt;
    if (!step.empty() && step != ".") steps.emplace_back(step);
  }
  return steps;
}

std::string capability_name(std::string_view given) {
  std::string name = lowercase(given);
  return name.starts_with("cap_") ? name.substr(4) : name;
}

/// The bytes of a log option such as `10m` or `1.5 GiB`, rounded up. Nothing unless it is a size above 0.
std::optional<double> size_in_log_option(const std::string& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const double number = std::strtod(text.substr(0, digits).c_str(), nullptr);
  const std::string unit = lowercase(trim(std::string_view(text).substr(digits)));
  if (number <= 0) return std::nullopt;
  if (unit.empty() || unit == "b") return number >= 1 ? std::optional(number) : std::nullopt;
  const std::size_t power = std::string_view("kmgtp").find(unit.front());
  if (power == std::string_view::npos || (unit.size() > 1 && !is_among(unit.substr(1), "b ib"))) return std::nullopt;
  // The engine reads less than a byte as no limit.
  const double bytes = number * std::pow(1024, power + 1);
  return bytes >= 1024 ? std::optional(bytes) : std::nullopt;
}

void check_log_options(NameMap<std::string> options, ValidationErrors& faults) {
  constexpr double most_log_bytes = 1U << 30U;
  constexpr double most_buffer_bytes = 16U << 20U;
  constexpr std::int64_t most_log_files = 1000;
  const auto refuse = [&](std::string_view option, std::string_view rule) {
    faults.add("LogConfig.Config",
               fmt::format(
                   "for a project token, {}, unless the namespace's Quota says otherwise in allow.privileged; {} is {}",
                   rule, option, quote(options[std::string(option)])));
  };
  options.try_emplace("max-size", fmt::format("{}m", default_log_file_megabytes));
  options.try_emplace("max-file", std::to_string(default_log_files));
  const std::optional<double> size = size_in_log_option(options["max-size"]);
  const std::int64_t files = parse_integer(options["max-file"]).value_or(0);
  if (!size) {
    refuse("max-size", "logs must be rotated at a size such as 10m");
  } else if (files < 1 || files > most_log_files) {
    refuse("max-file", fmt::format("a log must have 1 to {} files", most_log_files));
  } else if (*size * static_cast<double>(files) > most_log_bytes) {
    refuse("max-size", fmt::format("a log's {} must not hold more than 1g in all", counted(files, "file")));
  }
  // The engine's default driver may be one whose other options name an address or a file of the host.
  for (const auto& [option, value] : NameMap<std::string>(options)) {
    if (!is_among(option, "max-size max-file compress mode max-buffer-size tag labels labels-regex env env-regex"))
      refuse(option, "a log may have only the options of the json-file driver");
  }
  // The log buffer is in the engine's own memory, where no container limit applies.
  if (options.contains("max-buffer-size") &&
      size_in_log_option(options["max-buffer-size"]).value_or(HUGE_VAL) > most_buffer_bytes)
    refuse("max-buffer-size", "a log's buffer must be a size of at most 16m");
}

void check_limits_of(const Container& container, const Allowance& allowed, ValidationErrors& faults) {
  const ValidationErrors::Inside inside(faults, "docker.HostConfig");
  const Peek host_config = container.docker.host_config();
  const std::int64_t most = std::max(default_process_limit, allowed.processes);
  if (const std::int64_t asked = host_config["PidsLimit"].integer(); asked < 0 || asked > most) {
    faults.add("PidsLimit", fmt::format("a project token cannot have more than {} processes unless the namespace's "
                                        "Quota says so in allow.processes",
                                        most));
  }
  if (host_config["LogConfig"]["Type"].text() != "none")
    check_log_options(host_config["LogConfig"]["Config"].texts(), faults);
}

class Inspector {
 public:
  Inspector(const Allowance& allowed, ValidationErrors& faults, NamespaceHoldings own = {})
      : allowed_(allowed), faults_(faults), own_(std::move(own)) {}

  void need(bool is_allowed, std::string_view field, std::string_view what, std::string_view allowance) {
    if (is_allowed || allowed_.privileged) return;
    faults_.add(field, fmt::format("a project token cannot have {} unless the namespace's Quota says so in allow.{}",
                                   what, allowance));
  }

  void check_container(const Template& replica_template, const Container& container) {
    for (std::size_t i = 0; i < container.mounts.size(); ++i) {
      const Mount& mount = container.mounts[i];
      if (const std::optional<HostPath>& host = replica_template.find_volume(mount.name)->host_path)
        check_path(fmt::format("volumeMounts[{}]", i),
                   mount.sub_path.empty() ? host->path : qualified(host->path, mount.sub_path), mount.read_only);
    }
    const ValidationErrors::Inside inside(faults_, "docker");
    for (const auto& member : container.docker.fields()) {
      if (member.key() == "NetworkingConfig") {
        check_endpoints(Peek(member.value()));
      } else if (member.key() != "HostConfig" && !is_among(member.key(), harmless_body) && !is_blank(member.value())) {
        refuse(member.key());
      }
    }
    const ValidationErrors::Inside inside_host_config(faults_, "HostConfig");
    for (const auto& member : container.docker.host_config().members()) {
      // An empty list of these lifts the engine's own.
      const bool is_given =
          is_among(member.key(), "MaskedPaths ReadonlyPaths") ? !member.value().is_null() : !is_blank(member.value());
      if (is_given && !is_among(member.key(), harmless_host_config))
        check_host_field(member.key(), Peek(member.value()));
    }
  }

  void allow_only(std::string_view field, Peek given, std::string_view keys) {
    for (const auto& member : given.members()) {
      if (!is_among(member.key(), keys) && !is_blank(member.value())) refuse(fmt::format("{}.{}", field, member.key()));
    }
  }

 private:
  void refuse(std::string_view field) { need(false, field, "this", "privileged"); }

  bool is_own_network(std::string_view name) const {
    return name.empty() || is_among(name, "default bridge none") || std::ranges::count(own_.networks, name) > 0;
  }

  void check_endpoints(Peek networking) {
    allow_only("NetworkingConfig", networking, "EndpointsConfig");
    for (const auto& endpoint : networking["EndpointsConfig"].members()) {
      need(is_own_network(endpoint.key()) || allowed_.host_namespaces, "NetworkingConfig",
           "the network " + quote(endpoint.key()), "hostNamespaces");
      // On the engine's default bridge a link would also hand over another container's environment.
      allow_only("NetworkingConfig.EndpointsConfig", Peek(endpoint.value()),
                 is_among(endpoint.key(), "default bridge") || endpoint.key().empty() ? "Aliases" : "Aliases Links");
    }
  }

  /// Drover counts these, and chooses which it gets.
  static bool asks_for_a_number_of_gpus(Peek request) {
    json::object rest = request.members();
    const bool is_counted =
        request["Count"].integer() > 0 && rest["Capabilities"] == json::array(1, string_list({"gpu"}));
    for (const char* field : {"Count", "Capabilities"}) rest.erase(field);
    return is_counted && is_blank(rest);
  }

  void check_path(std::string_view field, std::string_view path, bool read_only) {
    const auto covers = [&, asked = steps_of(path)](const AllowedPath& entry) {
      const std::optional<Strings> root = steps_of(entry.path);
      if (!asked || !root || (entry.read_only && !read_only)) return false;
      return entry.below ? std::ranges::mismatch(*root, *asked).in1 == root->end() : *root == *asked;
    };
    need(path.starts_with('/') && std::ranges::any_of(allowed_.host_paths, covers), field,
         fmt::format("the host path {} for {}", quote(path), read_only ? "reading" : "writing"), "hostPaths");
  }

  void check_engine_volume(std::string_view field, std::string_view name) {
    const bool is_own = !own_.ns.empty() && name.starts_with(default_engine_name(own_.ns, ""));
    need(name.empty() || is_own || allowed_.engine_volumes, field, "the Docker volume " + quote(name), "engineVolumes");
  }

  void check_bind(const std::string& bind) {
    const std::vector<std::string_view> parts = split(bind, ':');
    if (parts.size() == 1) return;
    // The other options relabel the host's files or share mounts with it.
    if (parts.size() > 3 || (parts.size() == 3 && !is_among(parts[2], "ro rw"))) return refuse("Binds");
    const bool read_only = parts.size() == 3 && parts[2] == "ro";
    if (cut(parts[0], '/')) {
      check_path("Binds", parts[0], read_only);
    } else {
      check_engine_volume("Binds", parts[0]);
    }
  }

  void check_mount(Peek mount) {
    allow_only("Mounts", mount, "Type Source Target ReadOnly Consistency TmpfsOptions VolumeOptions");
    allow_only("Mounts.VolumeOptions", mount["VolumeOptions"], "NoCopy");
    allow_only("Mounts.TmpfsOptions", mount["TmpfsOptions"], "SizeBytes Mode");
    const std::string type = mount["Type"].text();
    if (type == "bind") return check_path("Mounts", mount["Source"].text(), mount["ReadOnly"].is_true());
    if (type == "volume") return check_engine_volume("Mounts", mount["Source"].text());
    if (type != "tmpfs") refuse("Mounts.Type");
  }

  /// The engine passes these to mount(2), where a word such as `rbind` does much more.
  void check_tmpfs(const std::string& options) {
    for (const std::string_view option : split(options, ',')) {
      if (!option.empty() &&
          !is_among(split(option, '=').front(), "rw ro exec noexec nosuid nodev size mode uid gid nr_inodes"))
        refuse("Tmpfs");
    }
  }

  void check_capability(const std::string& asked) {
    const auto grants = [&](const std::string& name) {
      return is_among(capability_name(name), "all") || capability_name(name) == capability_name(asked);
    };
    need(std::ranges::any_of(allowed_.capabilities, grants), "CapAdd", "the capability " + quote(asked),
         "capabilities");
  }

  void check_host_field(std::string_view field, Peek value) {
    if (field == "Privileged") return need(!value.is_true(), field, "privileged mode", "privileged");
    if (field == "DeviceRequests" && std::ranges::all_of(value.items(), asks_for_a_number_of_gpus)) return;
    if (is_among(field, "Devices DeviceRequests DeviceCgroupRules"))
      return need(value.items().empty() || allowed_.devices, field, "devices", "devices");
    if (is_among(field, "NetworkMode PidMode IpcMode UTSMode UsernsMode CgroupnsMode")) {
      const bool is_own =
          field == "NetworkMode" ? is_own_network(value.text()) : is_among(value.text(), "private shareable none");
      return need(is_own || allowed_.host_namespaces, field, quote(value.text()), "hostNamespaces");
    }
    if (field == "LogConfig") {
      allow_only(field, value, "Type Config");
      return need(value["Type"].text().empty() || is_among(value["Type"].text(), "json-file local none"), field,
                  "this log driver", "privileged");
    }
    if (!is_among(field, "CapAdd Binds Mounts Tmpfs SecurityOpt")) return refuse(field);
    for (const auto& [path, options] : value.texts()) check_tmpfs(options);
    for (const Peek item : value.items()) {
      if (field == "CapAdd") check_capability(item.text());
      if (field == "Binds") check_bind(item.text());
      if (field == "Mounts") check_mount(item);
      if (field == "SecurityOpt" &&
          !is_among(item.text(), "no-new-privileges no-new-privileges:true no-new-privileges=true"))
        refuse(field);
    }
  }

  const Allowance& allowed_;
  ValidationErrors& faults_;
  NamespaceHoldings own_;
};

}  // namespace

void check_privileges(const Template& replica_template, const Allowance& allowed, ValidationErrors& faults,
                      const NamespaceHoldings& own) {
  for (const auto& [field, containers] : {std::pair("initContainers", &replica_template.init_containers),
                                          std::pair("containers", &replica_template.containers)}) {
    for (std::size_t i = 0; i < containers->size(); ++i) {
      const ValidationErrors::Inside inside(faults, fmt::format("{}[{}]", field, i));
      Inspector(allowed, faults, own).check_container(replica_template, (*containers)[i]);
    }
  }
}

void check_container_limits(const Template& replica_template, const Allowance& allowed, ValidationErrors& faults) {
  if (allowed.privileged) return;
  for (const auto& [field, containers] : {std::pair("initContainers", &replica_template.init_containers),
                                          std::pair("containers", &replica_template.containers)}) {
    for (std::size_t i = 0; i < containers->size(); ++i) {
      const ValidationErrors::Inside inside(faults, fmt::format("{}[{}]", field, i));
      check_limits_of((*containers)[i], allowed, faults);
    }
  }
}

void check_privileges(const VolumeSpec& volume, const Allowance& allowed, ValidationErrors& faults) {
  Inspector inspector(allowed, faults);
  inspector.need(volume.engine_name.empty() || allowed.engine_volumes, "engineName", "a Docker volume by its name",
                 "engineVolumes");
  // The local driver's options can mount any path or device of the host.
  inspector.need(volume.driver.empty() && volume.options.empty(), volume.driver.empty() ? "options" : "driver",
                 "a volume driver or its options", "privileged");
}

void check_privileges(const NetworkSpec& network, const Allowance& allowed, ValidationErrors& faults) {
  Inspector inspector(allowed, faults);
  const Peek body(network.docker);
  // A subnet takes its addresses away from the host's own routes, and an option can name the host's interfaces.
  inspector.allow_only("docker", body, "Driver IPAM Labels Internal Attachable CheckDuplicate EnableIPv4");
  inspector.allow_only("docker.IPAM", body["IPAM"], "Driver");
  for (const auto& [driver, usual] :
       {std::pair(body["Driver"].text(), "bridge"), std::pair(body["IPAM"]["Driver"].text(), "default")})
    inspector.need(driver.empty() || driver == usual, "docker.Driver", "the driver " + quote(driver), "privileged");
}

}  // namespace drover
