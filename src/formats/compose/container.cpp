

#include "formats/compose/parts.hpp"

namespace drover::compose {
namespace {

enum class As : std::uint8_t { text, texts, text_map, integer, flag, size, microseconds };

struct Passed {
  std::string_view key;
  std::string_view path;
  As as;
};

/// What goes to the engine as it is, under `docker`.
constexpr std::array passed_fields{
    Passed{"user", "User", As::text},
    Passed{"hostname", "Hostname", As::text},
    Passed{"domainname", "Domainname", As::text},
    Passed{"mac_address", "MacAddress", As::text},
    Passed{"stop_signal", "StopSignal", As::text},
    Passed{"init", "HostConfig.Init", As::flag},
    Passed{"privileged", "HostConfig.Privileged", As::flag},
    Passed{"read_only", "HostConfig.ReadonlyRootfs", As::flag},
    Passed{"cap_add", "HostConfig.CapAdd", As::texts},
    Passed{"cap_drop", "HostConfig.CapDrop", As::texts},
    Passed{"group_add", "HostConfig.GroupAdd", As::texts},
    Passed{"dns", "HostConfig.Dns", As::texts},
    Passed{"dns_opt", "HostConfig.DnsOptions", As::texts},
    Passed{"dns_search", "HostConfig.DnsSearch", As::texts},
    Passed{"device_cgroup_rules", "HostConfig.DeviceCgroupRules", As::texts},
    Passed{"sysctls", "HostConfig.Sysctls", As::text_map},
    Passed{"storage_opt", "HostConfig.StorageOpt", As::text_map},
    Passed{"annotations", "HostConfig.Annotations", As::text_map},
    Passed{"cgroup", "HostConfig.CgroupnsMode", As::text},
    Passed{"cgroup_parent", "HostConfig.CgroupParent", As::text},
    Passed{"uts", "HostConfig.UTSMode", As::text},
    Passed{"userns_mode", "HostConfig.UsernsMode", As::text},
    Passed{"runtime", "HostConfig.Runtime", As::text},
    Passed{"volume_driver", "HostConfig.VolumeDriver", As::text},
    Passed{"cpuset", "HostConfig.CpusetCpus", As::text},
    Passed{"cpu_shares", "HostConfig.CpuShares", As::integer},
    Passed{"cpu_period", "HostConfig.CpuPeriod", As::microseconds},
    Passed{"cpu_quota", "HostConfig.CpuQuota", As::microseconds},
    Passed{"cpu_rt_period", "HostConfig.CpuRealtimePeriod", As::microseconds},
    Passed{"cpu_rt_runtime", "HostConfig.CpuRealtimeRuntime", As::microseconds},
    Passed{"mem_swappiness", "HostConfig.MemorySwappiness", As::integer},
    Passed{"memswap_limit", "HostConfig.MemorySwap", As::size},
    Passed{"shm_size", "HostConfig.ShmSize", As::size},
    Passed{"pids_limit", "HostConfig.PidsLimit", As::integer},
    Passed{"oom_kill_disable", "HostConfig.OomKillDisable", As::flag},
    Passed{"oom_score_adj", "HostConfig.OomScoreAdj", As::integer},
};

json::value engine_value(const Given& given, As as) {
  switch (as) {
    case As::text:
      return json::string(given.text());
    case As::texts:
      return string_list(given.texts());
    case As::text_map:
      return string_map(given.text_map());
    case As::integer:
      return given.integer().value_or(0);
    case As::flag:
      return given.is_true();
    case As::size:
      return given.text() == "-1" ? -1 : size_in(given).value_or(Quantity()).whole();
    case As::microseconds:
      break;
  }
  const std::string text = given.text();
  if (const std::optional<std::int64_t> number = parse_integer(text.substr(0, text.rfind("us")))) return *number;
  return given.duration().value_or(0s) / 1us;
}

void read_command(Part& part, std::string_view key, std::string_view field) {
  const Given given = part.service[key];
  if (!given) return;
  const Result<Strings> words = given.is_list() ? given.texts() : split_command(given.text());
  if (!words) return given.refuse(words.error().message);
  if (!words->empty()) {
    part.container[field] = string_list(*words);
  } else if (key == "entrypoint") {
    slot_at(part.container, "docker.Entrypoint") = string_list({""});
  } else if (!part.service["entrypoint"]) {
    given.warn("an engine runs the image's own command in place of an empty one; set entrypoint too");
  }
}

void read_hooks(Part& part, std::string_view key, std::string_view field) {
  for (const Given& hook : part.service[key].items()) {
    const Given command = hook["command"];
    const Result<Strings> words = command.is_list() ? command.texts() : split_command(command.text());
    if (!words) command.refuse(words.error().message);
    json::object exec{{"command", string_list(words.value_or(Strings()))}};
    if (hook["user"]) exec["user"] = hook["user"].text();
    for (const char* other : {"privileged", "working_dir", "environment"})
      hook[other].forbid("a hook takes only a command and a user; use sh -c for a folder or variables");
    append_at(part.container, field, json::object{{"exec", std::move(exec)}});
  }
}

void read_environment(Part& part) {
  NameMap<std::string> all;
  const Given own = part.service["environment"];
  for (const Given& entry : part.service["env_file"].items()) {
    const Given named = entry.is_mapping() ? entry["path"] : entry;
    const std::string path = part.path_in(named, named.text());
    const bool is_raw = entry.is_mapping() && !entry["format"].choice("raw").empty();
    if (entry.is_mapping() && entry["required"].flag() == false &&
        part.conversion.environment.look_at(path).sort == FileInfo::Sort::missing)
      continue;
    const Lookup known = [&](const std::string& name) -> std::optional<std::string> {
      if (std::optional<std::string> value = part.project.context_of(named).variable(name)) return value;
      if (own[name]) return own[name].text();
      return all.contains(name) ? std::optional(all[name]) : std::nullopt;
    };
    for (auto& [name, value] :
         values_in(part.conversion, path, named, known, is_raw ? Quoting::raw : Quoting::as_in_a_shell))
      all[name] = std::move(value);
  }
  for (const auto& [name, given] : own.members()) {
    const std::optional<std::string> value = given ? given.text() : part.project.context_of(given).variable(name);
    if (value) {
      all[name] = *value;
    } else {
      all.erase(name);
    }
  }
  for (const auto& [name, value] : all)
    append_at(part.container, "env", json::object{{"name", name}, {"value", value}});
}

void read_labels(Part& part) {
  NameMap<std::string> all;
  for (const Given& file : part.service["label_file"].items()) {
    for (auto& [key, value] :
         values_in(part.conversion, part.path_in(file, file.text()), file, part.project.context_of(file).variable))
      all[key] = std::move(value);
  }
  for (auto& [key, value] : part.service["labels"].text_map()) all[key] = std::move(value);
  put_labels(all, part.owner.body, "spec.template.labels", part.container, "docker.Labels");
}

/// The image's own check, if it has one, says only whether the container is ready. The file may change its pace.
void keep_images_check(Part& part, const Given& health) {
  if (!part.is_job()) part.container["restartWhenUnhealthy"] = false;
  for (const auto& [key, field] :
       {std::pair("interval", "Interval"), std::pair("timeout", "Timeout"), std::pair("start_period", "StartPeriod")}) {
    if (const std::optional<Duration> length = health[key].duration())
      object_in(part.container, "docker.Healthcheck")[field] = *length / 1ns;
  }
  if (const std::optional<std::int64_t> retries = health["retries"].integer())
    slot_at(part.container, "docker.Healthcheck.Retries") = *retries;
  health["start_interval"].drop("older engines lack it, so the image's check keeps its interval from the start");
}

/// As a readiness probe, since under Compose a container that is unhealthy is not restarted.
void read_health(Part& part) {
  const Given health = part.service["healthcheck"];
  if (!health["test"] && !health["disable"].is_true()) return keep_images_check(part, health);
  const Given test = health["test"];
  Strings words = test.is_list() ? test.texts() : Strings{"CMD-SHELL", test.text()};
  const bool is_off = health["disable"].is_true() || (!words.empty() && words.front() == "NONE");
  // A probe is tried often until it first passes, and failures before that do no harm.
  for (const char* key : {"start_period", "start_interval"}) (void)health[key].duration();
  json::object probe;
  for (const auto& [key, field] : {std::pair("interval", "periodSeconds"), std::pair("timeout", "timeoutSeconds")}) {
    const Duration length = health[key].duration().value_or(0s);
    probe[field] = std::chrono::ceil<std::chrono::seconds>(length == 0s ? 30s : length).count();
  }
  if (health["retries"].integer() > 0) probe["failureThreshold"] = health["retries"].integer().value_or(0);
  // The image's own check would otherwise go on beside it.
  slot_at(part.container, "docker.Healthcheck.Test") = string_list({"NONE"});
  if (is_off) return;
  if (words.size() < 2 || (words[0] != "CMD" && words[0] != "CMD-SHELL"))
    return test.refuse("write CMD or CMD-SHELL and then the command, or NONE");
  slot_at(probe, "exec.command") =
      string_list(words[0] == "CMD" ? Strings(words.begin() + 1, words.end())
                                    : Strings{"/bin/sh", "-c", join({words.begin() + 1, words.end()}, " ")});
  part.container["readinessProbe"] = std::move(probe);
}

void read_image(Part& part) {
  const Given image = part.service["image"];
  const Given build = part.service["build"];
  if (!image && !build) part.service.refuse("give an image or a build");
  part.container["image"] = image_of_service(part.project, part.key, part.service);
  const Given policy = part.service["pull_policy"];
  const std::string when = policy.text("missing");
  // With both, Compose pulls if it is told to.
  if (build && (!image || when != "always")) return read_build(part, build);
  if (when == "always" || when == "never") {
    part.container["imagePullPolicy"] = when == "always" ? "Always" : "Never";
  } else if (when != "missing" && when != "if_not_present" && when != "build") {
    policy.drop("the image is pulled where it is missing");
  }
}

void read_security(Part& part) {
  for (const Given& option : part.service["security_opt"].items()) {
    std::string text = option.text();
    // The engine takes the profile itself, which Docker's clients read from the file.
    if (text.starts_with("seccomp") && text.size() > 8 && !text.ends_with("unconfined") && !text.ends_with("builtin"))
      text = "seccomp=" + part.conversion.read(part.path_in(option, text.substr(8)), option, 256U << 10U).value_or("");
    append_at(part.container, "docker.HostConfig.SecurityOpt", json::string(text));
  }
  for (const auto& [key, field] : {std::pair("pid", "PidMode"), std::pair("ipc", "IpcMode")}) {
    const Given mode = part.service[key];
    if (cut(mode.text(), ':')) {
      mode.refuse("each container has its own, so the two would not see each other's");
    } else if (mode) {
      object_in(part.container, "docker.HostConfig")[field] = mode.text();
    }
  }
}

void read_devices(Part& part) {
  for (const Given& device : part.service["devices"].items()) {
    const std::string text = device.is_mapping() ? device["source"].text() : device.text();
    const std::vector<std::string_view> parts = split(text, ':');
    if (!text.starts_with('/') && cut(text, '=')) {
      append_at(part.container, "docker.HostConfig.DeviceRequests",
                json::object{{"Driver", "cdi"}, {"DeviceIDs", string_list({text})}});
      continue;
    }
    const bool has_target = parts.size() > 1 && parts[1].starts_with('/');
    json::object mapping{{"PathOnHost", parts[0]},
                         {"PathInContainer", parts[has_target ? 1 : 0]},
                         {"CgroupPermissions", parts.size() > (has_target ? 2U : 1U) ? parts.back() : "rwm"}};
    if (device.is_mapping())
      mapping = {{"PathOnHost", text},
                 {"PathInContainer", device["target"].text(text)},
                 {"CgroupPermissions", device["permissions"].text("rwm")}};
    append_at(part.container, "docker.HostConfig.Devices", std::move(mapping));
  }
}

void read_kernel_limits(Part& part) {
  for (const auto& [name, limit] : part.service["ulimits"].members()) {
    const auto side = [&](std::string_view key) {
      return (limit.is_mapping() ? limit[key] : limit).integer().value_or(0);
    };
    append_at(part.container, "docker.HostConfig.Ulimits",
              json::object{{"Name", name}, {"Soft", side("soft")}, {"Hard", side("hard")}});
  }
  const Given blocks = part.service["blkio_config"];
  if (blocks["weight"])
    slot_at(part.container, "docker.HostConfig.BlkioWeight") = blocks["weight"].integer().value_or(0);
  for (const Given& device : blocks["weight_device"].items())
    append_at(part.container, "docker.HostConfig.BlkioWeightDevice",
              json::object{{"Path", device["path"].text()}, {"Weight", device["weight"].integer().value_or(0)}});
  for (const auto& [key, field] :
       {std::pair("device_read_bps", "ReadBps"), std::pair("device_write_bps", "WriteBps"),
        std::pair("device_read_iops", "ReadIOps"), std::pair("device_write_iops", "WriteIOps")}) {
    for (const Given& device : blocks[key].items())
      append_at(part.container, fmt::format("docker.HostConfig.BlkioDevice{}", field),
                json::object{{"Path", device["path"].text()}, {"Rate", engine_value(device["rate"], As::size)}});
  }
}

}  // namespace

std::optional<Quantity> size_in(const Given& given) {
  const std::optional<Quantity> size = docker_size(given.text());
  if (given && !size) given.refuse("expected a size such as 512m or 2g");
  return size;
}

Strings extra_hosts_in(const Given& list) {
  Strings lines = list.texts();
  for (std::string& line : lines) {
    if (const std::size_t sign = line.find('='); sign != line.npos) line[sign] = ':';
    std::erase_if(line, [](char letter) { return letter == '[' || letter == ']'; });
  }
  return lines;
}

void read_container(Part& part) {
  const Given& service = part.service;
  read_image(part);
  read_command(part, "entrypoint", "command");
  read_command(part, "command", "args");
  if (service["working_dir"]) part.container["workingDir"] = service["working_dir"].text();
  if (service["stdin_open"].is_true()) part.container["stdin"] = true;
  if (service["tty"].is_true()) part.container["tty"] = true;
  read_environment(part);
  read_labels(part);
  read_health(part);
  read_restarts(part);
  read_hooks(part, "post_start", "postStart");
  read_hooks(part, "pre_stop", "preStop");
  for (const Passed& field : passed_fields) {
    if (const Given given = service[field.key]; !given.is_blank())
      slot_at(object_at(part.container, "docker"), field.path) = engine_value(given, field.as);
  }
  if (!service["extra_hosts"].is_blank())
    slot_at(part.container, "docker.HostConfig.ExtraHosts") = string_list(extra_hosts_in(service["extra_hosts"]));
  const Given logging = service["logging"];
  if (logging["driver"]) slot_at(part.container, "docker.HostConfig.LogConfig.Type") = logging["driver"].text();
  if (logging["options"])
    slot_at(part.container, "docker.HostConfig.LogConfig.Config") = string_map(logging["options"].text_map());
  read_security(part);
  read_devices(part);
  read_kernel_limits(part);

  // `attach` only chooses what `docker compose up` prints.
  service.pass_over("attach");
  service["platform"].drop("each node runs the image for its own platform");
  service["develop"].drop("nothing is watched; apply again after a change");
  service["pre_start"].forbid(
      "its steps would not be run; make each a service, and wait for it with service_completed_successfully");
  service.drop_each("credential_spec isolation cpu_count cpu_percent", "it is for Windows");
  service["use_api_socket"].forbid("bind /var/run/docker.sock, which is the engine of the replica's node");
  service.drop_each("models pull_refresh_after", "Drover has nothing like it");
}

}  // namespace drover::compose
