#include "agent/runtime/native/security.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "agent/runtime/native/seccomp.hpp"
#include "io/child.hpp"

namespace drover {
namespace {

/// In the order of their numbers.
constexpr std::string_view all_capabilities =
    "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE NET_BIND_SERVICE "
    "NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN "
    "SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE "
    "MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE";
constexpr std::string_view usual_capabilities =
    "CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETPCAP NET_BIND_SERVICE NET_RAW SYS_CHROOT MKNOD AUDIT_WRITE "
    "SETFCAP";

constexpr const char* apparmor_profile_name = "drover-default";
constexpr std::string_view apparmor_profile = R"(profile drover-default flags=(attach_disconnected,mediate_deleted) {
  capability,
  file,
  network,
  unix,
  umount,
  deny mount,

  signal (receive) peer={unconfined,crun,runc},
  signal (send,receive) peer=drover-default,
  ptrace (readby,tracedby) peer={unconfined,crun,runc},
  ptrace (read,readby,trace,tracedby) peer=drover-default,

  # In /proc, only the processes' own folders and the settings for shared memory can be written.
  deny /proc/* w,
  deny /proc/[^0-9s]*/** w,
  deny /proc/{scsi,spl,sysvipc}/** w,
  deny /proc/sys/[^k]** w,
  deny /proc/sys/kernel/{[^s],s[^h],sh[^m]}** w,
  deny /proc/{kcore,sysrq-trigger} rwklx,

  # In /sys, only the cgroups can.
  deny /sys/{[^f],f[^s]}** wklx,
  deny /sys/fs/{[^c],c[^g]}** wklx,
  deny /sys/{firmware,kernel/security,devices/virtual/powercap}/** rwklx,
}
)";

Result<Strings> capabilities_named(Peek list, std::string_view field) {
  Strings names;
  for (std::string name : texts_of_list(list)) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
    if (name.starts_with("CAP_")) name.erase(0, 4);
    if (name != "ALL" && !is_among(name, all_capabilities))
      return fail(Code::invalid, "{}: there is no capability {}", field, quote(name));
    names.push_back(std::move(name));
  }
  return names;
}

Result<Strings> capabilities_of(const ContainerRecord& container) {
  TRY_LET(added, capabilities_named(container.host_config()["CapAdd"], "CapAdd"));
  TRY_LET(dropped, capabilities_named(container.host_config()["CapDrop"], "CapDrop"));
  const auto has = [](const Strings& names, std::string_view name) { return std::ranges::count(names, name) > 0; };
  Strings chosen;
  for (int number = 0; const std::string_view name : split(all_capabilities, ' ')) {
    const bool is_default = has(added, "ALL") || (!has(dropped, "ALL") && is_among(name, usual_capabilities));
    const bool is_wanted = container.is_privileged() || has(added, name) || (is_default && !has(dropped, name));
    // The agent cannot give what it lacks itself, or what its kernel does not know.
    if (::prctl(PR_CAPBSET_READ, number++) == 1 && is_wanted) chosen.push_back(fmt::format("CAP_{}", name));
  }
  return chosen;
}

/// Each is written NAME, NAME=VALUE or NAME:VALUE.
NameMap<std::string> security_options_of(const ContainerRecord& container) {
  NameMap<std::string> options;
  for (const std::string& option : texts_of_list(container.host_config()["SecurityOpt"])) {
    const std::size_t end = option.find_first_of("=:");
    options[option.substr(0, end)] = end == std::string::npos ? "true" : option.substr(end + 1);
  }
  return options;
}

}  // namespace

Task<Result<std::string>> load_apparmor_profile() {
  if (!read_file("/sys/module/apparmor/parameters/enabled", 1).value_or("").starts_with('Y')) co_return "";
  if (!has_program("apparmor_parser"))
    co_return fail(Code::failed, "the kernel has AppArmor, and apparmor_parser is not on the PATH; install apparmor");
  CO_TRY_LET(loaded, co_await run_with_input({"apparmor_parser", "--replace", "--skip-cache"}, apparmor_profile));
  if (loaded.exit_code != 0) co_return fail(Code::failed, "cannot load the AppArmor profile: {}", loaded.last_words());
  co_return apparmor_profile_name;
}

Result<> add_confinement(const ContainerRecord& container, const std::string& profile, json::object& spec) {
  TRY_LET(capabilities, capabilities_of(container));
  NameMap<std::string> options = security_options_of(container);
  for (const char* set : {"bounding", "effective", "permitted"})
    object_in(spec, "process.capabilities")[set] = string_list(capabilities);
  slot_at(spec, "process.noNewPrivileges") = options["no-new-privileges"] == "true";
  const std::string& chosen =
      options.try_emplace("apparmor", container.is_privileged() ? "unconfined" : profile).first->second;
  if (!profile.empty() && chosen != "unconfined")
    slot_at(spec, "process.apparmorProfile") = chosen == "docker-default" ? profile : chosen;
  if (container.is_privileged()) return {};

  if (options["seccomp"] != "unconfined") slot_at(spec, "linux.seccomp") = seccomp_filter_for(capabilities);
  slot_at(spec, "linux.readonlyPaths") =
      string_list({"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"});
  Strings masked{"/proc/acpi",
                 "/proc/asound",
                 "/proc/interrupts",
                 "/proc/kcore",
                 "/proc/keys",
                 "/proc/latency_stats",
                 "/proc/sched_debug",
                 "/proc/scsi",
                 "/proc/timer_list",
                 "/proc/timer_stats",
                 "/sys/devices/virtual/powercap",
                 "/sys/firmware"};
  for (int cpu = 0;; ++cpu) {
    std::string counters = fmt::format("/sys/devices/system/cpu/cpu{}/thermal_throttle", cpu);
    if (!exists(counters)) break;
    masked.push_back(std::move(counters));
  }
  slot_at(spec, "linux.maskedPaths") = string_list(masked);
  return {};
}

}  // namespace drover
