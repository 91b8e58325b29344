#include "agent/runtime/native/oci_spec.hpp"

#include <sys/mount.h>

#include <algorithm>

#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/devices.hpp"
#include "agent/runtime/native/security.hpp"
#include "agent/runtime/pause/names.h"

namespace drover {
namespace {

json::object oci_mount(std::string_view type, std::string_view source, std::string_view target,
                       const Strings& options) {
  return {{"type", type}, {"source", source}, {"destination", target}, {"options", string_list(options)}};
}

/// From Linux 5.12, what is mounted below a read-only bind can be made read-only too.
bool has_recursive_read_only() {
  static const bool has_call = ::mount_setattr(-1, nullptr, 0, nullptr, 0) == 0 || errno != ENOSYS;
  return has_call;
}

json::object oci_bind(std::string_view source, std::string_view target, bool is_read_only, Strings options = {}) {
  if (std::ranges::count(options, "bind") == 0) options.emplace_back("rbind");
  if (std::ranges::none_of(options,
                           [](const std::string& one) { return one.ends_with("private") || one.ends_with("slave"); }))
    options.emplace_back("rprivate");
  if (is_read_only) options.emplace_back("ro");
  // crun takes this only for a folder.
  if (is_read_only && has_recursive_read_only() && is_folder(std::string(source))) options.emplace_back("rro");
  return oci_mount("bind", source, target, options);
}

json::array usual_mounts(const ContainerRecord& container, const RunSetting& setting) {
  constexpr std::int64_t usual_shared_memory = 64 << 20;
  const Peek host = container.host_config();
  const char* access = container.is_privileged() ? "rw" : "ro";
  const std::int64_t shared_memory = host["ShmSize"].integer() > 0 ? host["ShmSize"].integer() : usual_shared_memory;
  json::array mounts{oci_mount("proc", "proc", "/proc", {"nosuid", "noexec", "nodev"}),
                     oci_mount("tmpfs", "tmpfs", "/dev", {"nosuid", "strictatime", "mode=755", "size=65536k"}),
                     oci_mount("devpts", "devpts", "/dev/pts",
                               {"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"}),
                     oci_mount("sysfs", "sysfs", "/sys", {"nosuid", "noexec", "nodev", access}),
                     oci_mount("cgroup", "cgroup", "/sys/fs/cgroup", {"nosuid", "noexec", "nodev", access}),
                     oci_mount("mqueue", "mqueue", "/dev/mqueue", {"nosuid", "noexec", "nodev"}),
                     host["IpcMode"].text() == "host" ? oci_bind("/dev/shm", "/dev/shm", false)
                                                      : oci_mount("tmpfs", "shm", "/dev/shm",
                                                                  {"nosuid", "noexec", "nodev", "mode=1777",
                                                                   fmt::format("size={}", shared_memory)})};
  if (host["Init"].is_true()) mounts.emplace_back(oci_bind(setting.init_program, DROVER_INIT_PATH, true));
  return mounts;
}

json::object own_mount(const ContainerMount& mount, const RunSetting& setting) {
  if (mount.type != DockerMount::Type::tmpfs)
    return oci_bind(mount.type == DockerMount::Type::volume ? setting.volumes.at(mount.source) : mount.source,
                    mount.target, mount.read_only, mount.options);
  // A later option overrules an earlier one.
  Strings options{"nosuid", "noexec", "nodev", "rprivate", mount.read_only ? "ro" : "rw"};
  std::ranges::copy(mount.options, std::back_inserter(options));
  return oci_mount("tmpfs", "tmpfs", mount.target, options);
}

void add_oci_mounts(const ContainerRecord& container, const RunSetting& setting, json::object& spec) {
  const std::vector<ContainerMount> own = container.mounts();
  const auto is_replaced = [&](std::string_view target) {
    return std::ranges::count(own, target, &ContainerMount::target) > 0;
  };
  json::array mounts;
  for (json::value& usual : usual_mounts(container, setting)) {
    const std::string target = Peek(usual)["destination"].text();
    if (!is_replaced(target) && (!target.starts_with("/dev/") || !is_replaced("/dev")))
      mounts.push_back(std::move(usual));
  }
  for (const ContainerMount& mount : own) {
    mounts.emplace_back(own_mount(mount, setting));
    if (std::ranges::any_of(mount.options, [](const std::string& option) { return option.ends_with("slave"); }))
      slot_at(spec, "linux.rootfsPropagation") = "rslave";
  }
  for (const char* file : {"hosts", "hostname", "resolv.conf"}) {
    if (const std::string target = qualified("/etc", file); !is_replaced(target))
      mounts.emplace_back(oci_bind(qualified(setting.network_files, file), target,
                                   container.host_config()["ReadonlyRootfs"].is_true()));
  }
  spec["mounts"] = std::move(mounts);
}

void add_namespaces(const ContainerRecord& container, const RunSetting& setting, json::object& spec) {
  const Peek host = container.host_config();
  const auto add = [&](const char* type) { append_at(spec, "linux.namespaces", json::object{{"type", type}}); };
  add("mount");
  for (const auto& [type, field] : {std::pair("pid", "PidMode"), {"ipc", "IpcMode"}, {"uts", "UTSMode"}}) {
    if (host[field].text() != "host") add(type);
  }
  if (host["UTSMode"].text() != "host") spec["hostname"] = setting.hostname;
  const std::string cgroups = host["CgroupnsMode"].text();
  if (cgroups == "private" || (cgroups.empty() && has_cgroups_v2())) add("cgroup");

  NameMap<std::string> sysctls = host["Sysctls"].texts();
  if (const std::string domain = container.config()["Domainname"].text(); !domain.empty())
    sysctls.emplace("kernel.domainname", domain);
  if (!setting.network_namespace.empty()) {
    append_at(spec, "linux.namespaces", json::object{{"type", "network"}, {"path", setting.network_namespace}});
  } else if (!container.is_on_host_network()) {
    add("network");
    // As under Docker, any user may listen on a low port and may ping.
    sysctls.emplace("net.ipv4.ip_unprivileged_port_start", "0");
    sysctls.emplace("net.ipv4.ping_group_range", "0 2147483647");
  }
  slot_at(spec, "linux.sysctl") = string_map(sysctls);
}

json::object oci_process(const ContainerRecord& container, const RunSetting& setting) {
  const Peek host = container.host_config();
  Strings words = container.command();
  if (host["Init"].is_true()) words.insert(words.begin(), {DROVER_INIT_PATH, "--"});
  const std::string folder = container.config()["WorkingDir"].text();
  json::object process{{"args", string_list(words)},
                       {"cwd", folder.starts_with('/') ? folder : "/" + folder},
                       {"env", oci_environment(texts_of_list(container.config()["Env"]), setting.hostname, setting.user,
                                               container.has_terminal())},
                       {"user", oci_user(setting.user)},
                       {"terminal", container.has_terminal()},
                       {"oomScoreAdj", host["OomScoreAdj"].integer()}};
  if (const std::vector<Peek> size = host["ConsoleSize"].items(); container.has_terminal() && size.size() == 2)
    process["consoleSize"] = json::object{{"height", size[0].integer()}, {"width", size[1].integer()}};
  for (const Peek limit : host["Ulimits"].items()) {
    std::string type = "RLIMIT_" + limit["Name"].text();
    std::ranges::transform(type, type.begin(), [](unsigned char letter) { return std::toupper(letter); });
    // -1 stands for no limit, which is the largest number.
    append_at(process, "rlimits",
              json::object{{"type", type},
                           {"soft", static_cast<std::uint64_t>(limit["Soft"].integer())},
                           {"hard", static_cast<std::uint64_t>(limit["Hard"].integer())}});
  }
  return process;
}

}  // namespace

json::object oci_user(const ProcessUser& user) {
  return {
      {"uid", user.uid}, {"gid", user.gid}, {"additionalGids", json::array(user.groups.begin(), user.groups.end())}};
}

json::array oci_environment(Strings lines, const std::string& hostname, const ProcessUser& user, bool has_terminal) {
  const auto add = [&](std::string_view name, std::string_view value) {
    if (std::ranges::none_of(lines, [&](const std::string& line) { return split(line, '=').front() == name; }))
      lines.push_back(fmt::format("{}={}", name, value));
  };
  add("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  add("HOSTNAME", hostname);
  add("HOME", user.home);
  if (has_terminal) add("TERM", "xterm");
  return string_list(lines);
}

Result<json::object> oci_spec_for(const ContainerRecord& container, const RunSetting& setting) {
  const Peek host = container.host_config();
  json::object spec{{"ociVersion", "1.0.2"},
                    {"process", oci_process(container, setting)},
                    {"annotations", string_map(host["Annotations"].texts())}};
  spec["root"] = json::object{{"path", setting.root}, {"readonly", host["ReadonlyRootfs"].is_true()}};
  slot_at(spec, "linux.cgroupsPath") = setting.cgroup;
  slot_at(spec, "linux.resources") = resources_for(host);
  add_namespaces(container, setting, spec);
  add_oci_mounts(container, setting, spec);
  TRY(add_confinement(container, setting.apparmor_profile, spec));
  TRY(add_devices(container, cdi_folders, spec));
  return spec;
}

}  // namespace drover
