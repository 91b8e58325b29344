#include "agent/runtime/docker/gate.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#include <set>

#include "agent/runtime/container_process.hpp"
#include "agent/runtime/hosts_file.hpp"
#include "agent/runtime/pause/names.h"
#include "agent/runtime/pause_program.hpp"
#include "base/log.hpp"
#include "io/interfaces.hpp"
#include "io/socket.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

constexpr std::string_view gate_file = "/wiring/gate";
constexpr const char* hosts_path = "/etc/hosts";
/// From the engine's answer to a start until the gate listens.
constexpr Duration longest_way_to_gate = 30s;

/// The gate would take the place of an init that the engine gives every container. The API does not tell of that.
bool has_init_by_default(const std::string& socket) {
  constexpr std::string_view config_flag = "--config-file";
  std::string process = fmt::format("/proc/{}", listener_pid(socket).value_or(0));
  // systemd holds the socket for an engine that it starts.
  if (process == "/proc/1") process = fmt::format("/proc/{}", trim(read_file("/run/docker.pid", 32).value_or("1")));
  const std::string line = read_file(process + "/cmdline", 1U << 16U).value_or("");
  const std::vector<std::string_view> words = split(line, '\0');
  std::string config = "/etc/docker/daemon.json";
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--init" || *word == "--init=true") return true;
    if (*word == config_flag && word + 1 != words.end()) config = word[1];
    if (word->starts_with(config_flag) && word->size() > config_flag.size())
      config = word->substr(config_flag.size() + 1);
  }
  const json::value settings =
      parse_json(read_file(process + "/root" + config, 1U << 20U).value_or("")).value_or(nullptr);
  return Peek(settings)["init"].is_true();
}

/// Why the engine's containers cannot wait at the gate, or nothing.
std::string obstacle_in_engine(const std::string& socket, Peek info) {
  for (const Peek option : info["SecurityOptions"].items()) {
    if (is_among(option.text(), "name=userns name=rootless name=selinux")) return "it has " + option.text().substr(5);
  }
  if (!is_among(info["DefaultRuntime"].text(), "runc crun nvidia")) return "it has another runtime than runc";
  return has_init_by_default(socket) ? "it gives every container an init" : "";
}

Result<> install_gate(const std::string& folder) {
  TRY(make_private_folder(folder + "/wiring"));
  if (struct statvfs disk{}; ::statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0)
    return fail(Code::failed, "{} is mounted noexec", folder);
  TRY(update_file(folder + std::string(gate_file), pause_program(), 0755));
  return {};
}

/// The source of the bind at `target`, or nothing.
std::string bind_source_at(Peek host_config, std::string_view target) {
  for (const Peek mount : host_config["Mounts"].items()) {
    if (mount["Target"].text() == target) return mount["Source"].text();
  }
  return "";
}

bool has_mount_at(const json::object& body, std::string_view target) {
  return std::ranges::count(DockerOptions::parse(Peek(body)).mounts, target, &DockerMount::target) > 0;
}

void add_bind(json::object& body, const std::string& source, std::string_view target, bool is_read_only) {
  append_at(body, "HostConfig.Mounts",
            json::object{{"Type", "bind"}, {"Source", source}, {"Target", target}, {"ReadOnly", is_read_only}});
}

void add_hosts_bind(json::object& body, const std::string& source) {
  if (!has_mount_at(body, hosts_path))
    add_bind(body, source, hosts_path, Peek(body)["HostConfig"]["ReadonlyRootfs"].is_true());
}

/// What only the engine's own networking gives, and what the gate cannot be the init for.
bool needs_engines_networking(const json::object& body) {
  const Peek host = Peek(body)["HostConfig"];
  const Peek endpoints = Peek(body)["NetworkingConfig"]["EndpointsConfig"];
  const Peek own = endpoints[cluster_network_name];
  const auto is_set = [](Peek parent, std::string_view key) {
    const json::value* value = parent.members().if_contains(key);
    return value != nullptr && !is_blank(*value);
  };
  const auto is_set_for_host = [&](std::string_view key) { return is_set(host, key); };
  const auto is_of_interface = [](const auto& setting) {
    return setting.key().find(".eth0.") != std::string_view::npos;
  };
  const auto is_confining = [](Peek option) {
    return option.text().starts_with("seccomp") || option.text().starts_with("apparmor");
  };
  const auto names_engines_bridge = [](Peek entry) { return entry.text().ends_with(host_gateway); };
  return endpoints.members().size() != 1 || !own.exists() || is_set(own, "MacAddress") || is_set(own, "DriverOpts") ||
         is_set(Peek(body), "MacAddress") || is_set(Peek(body), "NetworkDisabled") ||
         !host["PortBindings"].members().empty() ||
         std::ranges::any_of(split("PublishAllPorts Init PidMode Runtime UsernsMode VolumesFrom", ' '),
                             is_set_for_host) ||
         std::ranges::any_of(host["Sysctls"].members(), is_of_interface) ||
         std::ranges::any_of(host["SecurityOpt"].items(), is_confining) ||
         std::ranges::any_of(host["ExtraHosts"].items(), names_engines_bridge) ||
         // It would have asked the engine's resolver.
         !has_mount_at(body, resolv_conf_path) || has_mount_at(body, "/sbin") || has_mount_at(body, "/etc");
}

/// Null if nothing listens in the namespace.
Result<StreamPtr> knock(Loop& loop, const FileDescriptor& network_namespace) {
  const sockaddr_un address{.sun_family = AF_UNIX, .sun_path = "\0" DROVER_GATE_SOCKET};
  StreamPtr gate;
  TRY(in_network_namespace(network_namespace, [&]() -> Result<> {
    FileDescriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!socket) return system_failure("cannot make a socket");
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0)
      gate = socket_stream(loop, socket.release());
    return {};
  }));
  return gate;
}

/// Whether the first process is still runc or the gate, and so has yet to become the command.
bool is_on_its_way_to_gate(const std::string& process) {
  const std::string name = read_file(process + "/comm", 64).value_or("");
  const std::string line = read_file(process + "/cmdline", 64).value_or("");
  // A process has no command line in the midst of an exec, and none once it has ended.
  if (line.empty())
    return !name.empty() && read_file(process + "/stat", 1024).value_or(") Z").find(") Z") == std::string::npos;
  return name.starts_with("runc:") || name == "crun\n" || line.starts_with(DROVER_GATE_PATH);
}

/// In place, since the container has the file mounted already.
Result<> rewrite_hosts(Peek inspection, const Wiring& wiring) {
  const std::string path = bind_source_at(inspection["HostConfig"], hosts_path);
  if (!path.ends_with(fmt::format("/wiring/{}", wiring.address.text()))) return {};
  TRY_LET(text, hosts_file_for(inspection["Config"], inspection["HostConfig"], wiring.address, {}));
  const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  return file ? write_all(file.get(), path, text) : system_failure("cannot write " + path);
}

}  // namespace

void Gate::set_up(const std::string& folder, const std::string& engine_socket, Peek info) {
  folder_.clear();
  // Only then does the agent route.
  if (folder.empty() || ::geteuid() != 0 || neighbour_behind(engine_socket).empty()) return;
  std::string obstacle = obstacle_in_engine(engine_socket, info);
  if (const Result<> installed = obstacle.empty() ? install_gate(folder) : Result<>(); !installed)
    obstacle = installed.error().message;
  if (obstacle.empty()) {
    folder_ = folder;
  } else {
    log::info("containers get the engine's networking, which starts them more slowly: {}", obstacle);
  }
}

Task<Result<>> Gate::add_to(json::object& body, const SandboxSpec& sandbox) {
  const std::optional<Wiring> wiring = sandbox.interface.value_or(SandboxInterface()).wiring;
  if (folder_.empty() || !wiring || needs_engines_networking(body)) co_return {};
  const std::string hosts = fmt::format("{}/wiring/{}", folder_, wiring->address.text());
  CO_TRY(update_file(hosts, "", 0644));
  add_hosts_bind(body, hosts);
  add_bind(body, folder_ + std::string(gate_file), DROVER_GATE_PATH, true);
  body["NetworkDisabled"] = true;
  slot_at(body, "HostConfig.Init") = true;

  CO_TRY_LET(image,
             co_await api_.call({.path = fmt::format("/images/{}/json", escape_segment(Peek(body)["Image"].text()))}));
  std::set<std::string> exposed;
  for (const Peek config : {Peek(body), Peek(image)["Config"]}) {
    for (const auto& port : config["ExposedPorts"].members()) exposed.emplace(port.key());
  }
  object_at(body, "Labels")[labels::exposed] = join({exposed.begin(), exposed.end()}, " ");
  object_at(body, "Labels")[labels::wiring] = wiring->text();
  co_return {};
}

Task<Result<>> Gate::share_hosts(json::object& body, std::string sandbox_id) {
  CO_TRY_LET(sandbox, co_await api_.call({.path = container_path(sandbox_id, "/json")}));
  if (wiring_of(Peek(sandbox))) add_hosts_bind(body, bind_source_at(Peek(sandbox)["HostConfig"], hosts_path));
  co_return {};
}

std::optional<Wiring> Gate::wiring_of(Peek inspection) {
  // Any image can have the label, but only who may mount a host's paths can have the gate.
  if (!inspection["Config"]["NetworkDisabled"].is_true() ||
      !bind_source_at(inspection["HostConfig"], DROVER_GATE_PATH).ends_with(gate_file))
    return std::nullopt;
  return Wiring::parse(inspection["Config"]["Labels"][labels::wiring].text());
}

Task<Result<>> Gate::open_for(Peek inspection, Wiring wiring) {
  Loop& loop = co_await CurrentLoop();
  const std::optional<std::string> process = proc_folder_of(
      {.id = inspection["Id"].text(), .pid = static_cast<std::int32_t>(inspection["State"]["Pid"].integer())});
  if (!process) co_return {};
  const auto network = std::make_shared<FileDescriptor>(::open((*process + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC));
  if (!*network || !is_on_its_way_to_gate(*process)) co_return {};
  CO_TRY(rewrite_hosts(inspection, wiring));
  if (!worker_) worker_ = std::make_unique<Worker>();
  const Result<bool> wired =
      co_await worker_->run<Result<bool>>([network, wiring] { return wire_into_bridge(*network, wiring); });
  if (!wired) co_return fail(Code::failed, "cannot give the container its network: {}", wired.error().message);

  for (const Duration deadline = loop.uptime() + longest_way_to_gate; loop.uptime() < deadline; co_await sleep(1ms)) {
    CO_TRY_LET(gate, knock(loop, *network));
    if (!gate && is_on_its_way_to_gate(*process)) continue;
    const std::string complaint =
        gate ? (co_await with_timeout(longest_way_to_gate, read_to_end(*gate, 1U << 16U))).value_or("") : "";
    co_return complaint.empty() ? Result<>() : fail(Code::failed, "cannot start its command: {}", printable(complaint));
  }
  co_return fail(Code::failed, "the container has not come to wait for its network");
}

Task<Result<>> Gate::let_through(Peek inspection) {
  const std::optional<Wiring> wiring = wiring_of(inspection);
  if (!wiring) co_return {};
  const std::string started = inspection["State"]["StartedAt"].text();
  std::shared_ptr<Passage>& known = passed_[inspection["Id"].text()];
  if (!known || known->started != started) {
    if (inspection["State"]["Status"].text() != "running") co_return {};
    known = std::make_shared<Passage>();
    known->started = started;
  }
  const std::shared_ptr<Passage> passage = known;
  Semaphore::Turn turn(passage->one_at_a_time);
  co_await turn.wait();
  if (!passage->outcome) passage->outcome = co_await open_for(inspection, *wiring);
  co_return passage->outcome.value_or(Result<>());
}

}  // namespace drover
