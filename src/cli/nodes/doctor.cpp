#include <sys/timex.h>
#include <unistd.h>

#include <filesystem>

#include "agent/network/router.hpp"
#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/docker/gpu_requests.hpp"
#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "cli/daemon/runtime_choice.hpp"
#include "cli/nodes/host_packages.hpp"
#include "cli/nodes/traffic_faults.hpp"
#include "cli/output.hpp"
#include "io/child.hpp"
#include "io/interfaces.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

/// A warning costs a feature, and a failure keeps the host from running containers.
enum class CheckResult : std::uint8_t { ok, warning, failed };
constexpr std::array<std::string_view, 3> names_of(CheckResult /*unused*/) { return {"ok", "warning", "failed"}; }

/// What a lacking program holds up: any node, a node's network, or only a server.
enum class NeededBy : std::uint8_t { node, network, server };
constexpr std::array<std::string_view, 3> names_of(NeededBy /*unused*/) { return {"node", "network", "server"}; }

struct Diagnosis {
  std::string subject;
  CheckResult grade = CheckResult::ok;
  std::string finding;
  std::string remedy;
  /// The package that would mend it, if one would. `node add` installs it.
  std::string package;
  NeededBy needed_by = NeededBy::node;
};

/// Runs the checks of `drover doctor`. They change nothing on the host: kernel features are tried in a throwaway
/// network namespace.
class Doctor {
 public:
  Doctor(Client& client, ServerOptions options) : client_(client), options_(std::move(options)) {
    if (options_.data.empty()) options_.data = usual_data_folder();
  }

  Task<std::vector<Diagnosis>> examine() {
    co_await check_runtime();
    check_programs();
    co_await check_kernel();
    check_disk();
    co_await check_server();
    check_traffic();
    check_ports();
    check_clock();
    co_return std::move(found_);
  }

 private:
  void pass(std::string subject, std::string finding) {
    found_.push_back({std::move(subject), CheckResult::ok, std::move(finding)});
  }
  void flag(std::string subject, CheckResult grade, std::string finding, std::string remedy) {
    found_.push_back({std::move(subject), grade, std::move(finding), std::move(remedy)});
  }

  void flag_lacking(std::string_view program, std::string_view use, NeededBy needed_by) {
    const std::string package = package_of(program, package_manager_);
    found_.push_back({"programs", CheckResult::warning, fmt::format("{}, for {}, is not on the PATH", program, use),
                      install_advice(package, package_manager_), package, needed_by});
  }

  Task<> check_runtime() {
    const std::string stored =
        read_file(DataFolder::qualified_path(options_.data, DataFile::engine), 4096).value_or("");
    const Result<RuntimeChoice> choice = RuntimeChoice::from(options_.node, trim(stored));
    if (!choice)
      co_return flag("engine", CheckResult::failed, choice.error().message, "name the engine's socket with --docker");
    is_native_ = choice->is_native;
    if (is_native_) co_return check_native_runtime();
    co_await check_engine(choice->path);
  }

  void check_native_runtime() {
    const std::size_t earlier_findings = found_.size();
    if (::geteuid() != 0) flag("runtime", CheckResult::failed, "the native runtime needs root", "run as root");
    const std::string oci_runtime = has_program("runc") && !has_program("crun") ? "runc" : "crun";
    for (const std::string& program : Strings{oci_runtime, "conmon", "ip", "nft", "dnsmasq"}) {
      if (has_program(program)) continue;
      flag_lacking(program, "the native runtime", NeededBy::node);
      found_.back().grade = CheckResult::failed;
    }
    if (read_file("/sys/module/apparmor/parameters/enabled", 8) == "Y\n" && !has_program("apparmor_parser")) {
      flag_lacking("apparmor_parser", "confining containers", NeededBy::node);
      found_.back().grade = CheckResult::failed;
    }
    if (has_program("nvidia-smi") && !has_program("nvidia-cdi-hook") && !has_program("nvidia-ctk"))
      flag("runtime", CheckResult::warning, "containers cannot get this host's GPUs",
           "install the NVIDIA Container Toolkit");
    if (found_.size() == earlier_findings)
      pass("runtime", fmt::format("the native runtime has {} and conmon", oci_runtime));
  }

  Task<> check_engine(std::string socket) {
    DockerApi engine(socket);
    const Result<json::value> reply = co_await engine.call({.path = "/info"}, 15s);
    if (!reply) {
      const char* remedy = "start it with systemctl start docker, or upgrade it to 20.10 or newer";
      if (!exists(socket))
        remedy = "install Docker Engine and start it, name its socket with --docker, or do without by --runtime native";
      if (exists(socket) && ::access(socket.c_str(), W_OK) != 0) remedy = "run as root, or join the group docker";
      flag("engine", CheckResult::failed, reply.error().message, remedy);
      if (!exists(socket) && !has_program("dockerd") && !has_program("docker") && options_.node.docker.empty())
        found_.back().package = package_of("dockerd", package_manager_);
      co_return;
    }
    const Peek facts(*reply);
    pass("engine", fmt::format("Docker {} answers, with {}", facts["ServerVersion"].text(),
                               counted(facts["NCPU"].integer(), "CPU")));
    if (!facts["MemoryLimit"].is_true() || !facts["CpuCfsQuota"].is_true())
      flag("engine", CheckResult::warning, "it cannot limit memory or CPU",
           "turn the cpu and memory cgroups on, as with cgroup_enable=memory on the kernel's command line");
    if (has_program("nvidia-smi") && gpu_delivery_of(facts) == GpuDelivery::none)
      flag("engine", CheckResult::warning, "containers cannot get this host's GPUs",
           "install the NVIDIA Container Toolkit, and restart the engine");
  }

  void check_programs() {
    const std::vector<std::tuple<const char*, const char*, NeededBy>> wanted{
        {"ip", "the network", NeededBy::network},
        {"nft", "the network", NeededBy::network},
        {"iptables", "the network", NeededBy::network},
        {"dnsmasq", "the network", NeededBy::network},
        {"conntrack", "UDP Services", NeededBy::network},
        {"haproxy", "routes", NeededBy::network},
        {"rsync", "moving volumes", NeededBy::node},
        {"restic", "backups", NeededBy::node},
        {"lego", "tls: auto", NeededBy::server},
        {"git", "catalogs in git", NeededBy::server},
        {"wg", "encrypting traffic between nodes", NeededBy::network}};
    Strings present;
    for (const auto& [program, use, needed_by] : wanted) {
      if (has_program(program)) {
        present.emplace_back(program);
      } else if (!is_native_ || !is_among(program, "ip nft iptables dnsmasq")) {
        flag_lacking(program, use, needed_by);
      }
    }
    if (!present.empty()) pass("programs", join(present, ", "));
  }

  Task<> check_kernel() {
    if (::geteuid() != 0)
      co_return flag("kernel", CheckResult::warning, "only root can try it, or join nodes into one network",
                     "run as root");
    const std::vector<std::tuple<std::string, std::string, Strings>> trials{
        {"bridges", "bridge", {"ip", "link", "add", "trial", "type", "bridge"}},
        {"VXLAN", "vxlan", {"ip", "link", "add", "trial", "type", "vxlan", "id", "1", "dstport", "7444"}},
        {"NAT in nftables",
         "nft_nat nft_numgen",
         {"nft",
          "table ip trial { chain out { type nat hook output priority 0; dnat to numgen inc mod 1 map { 0: 127.0.0.1 "
          "}; }; }"}},
        {"nftables for bridges",
         "nf_tables",
         {"nft", "table bridge trial { chain frames { type filter hook prerouting priority 0; }; }"}}};
    Strings working;
    for (auto [feature, modules, command] : trials) {
      if (!has_program(command.front())) continue;
      command.insert(command.begin(), {"unshare", "--net"});
      if (const Result<std::string> tried = co_await run_program(command)) {
        working.push_back(feature);
      } else {
        flag("kernel", CheckResult::warning, fmt::format("it does not give {}: {}", feature, tried.error().message),
             fmt::format("modprobe -a {}, or run the node with --no-routing", modules));
      }
    }
    if (co_await run_program({"unshare", "--net", "ip", "link", "add", "trial", "type", "wireguard"})) {
      working.emplace_back("WireGuard");
    } else if (has_program("ip") && !has_program("wireguard-go")) {
      flag_lacking("wireguard-go", "a kernel without WireGuard", NeededBy::network);
    }
    if (!working.empty()) pass("kernel", "it has " + join(working, ", "));
    // An engine sets up the next two. A native node does so by itself, as it starts.
    if (is_native_) co_return;
    if (trim(read_file("/proc/sys/net/ipv4/ip_forward", 8).value_or("")) != "1")
      flag("kernel", CheckResult::warning, "it does not forward IPv4", "sysctl -w net.ipv4.ip_forward=1");
    if (!exists("/proc/sys/net/bridge/bridge-nf-call-iptables"))
      flag("kernel", CheckResult::warning, "it does not filter bridged packets", "modprobe br_netfilter");
  }

  void check_disk() {
    std::filesystem::path folder = std::filesystem::absolute(options_.data);
    while (!exists(folder)) folder = folder.parent_path();
    std::error_code error;
    const std::uintmax_t mebibytes = std::filesystem::space(folder, error).available >> 20U;
    if (error || ::access(folder.c_str(), W_OK) != 0)
      return flag("disk", CheckResult::failed, fmt::format("{} cannot be written", folder.string()),
                  "run as its owner, or name another with --data");
    const std::string finding = fmt::format("{} MiB are free for {}", mebibytes, options_.data);
    if (mebibytes >= 512) return pass("disk", finding);
    flag("disk", mebibytes < 16 ? CheckResult::failed : CheckResult::warning, finding,
         "make room; while it is full, no change is accepted");
  }

  Task<> check_server() {
    const Result<json::object> self = co_await with_timeout(15s, client_.call({"GET", self_path}));
    if (!self) {
      const auto* socket = std::get_if<std::string>(&client_.transport());
      if (socket != nullptr && !exists(*socket))
        co_return pass("server", "none runs here; name one with -H to compare clocks");
      co_return flag("server", CheckResult::failed, self.error().message,
                     "see that it runs, that its port is open, and that the token is good");
    }
    if (const Result<Time> its_time = parse_time(Peek(*self)["time"].text()))
      skew_ = (co_await CurrentLoop()).now() - *its_time;
    if (const Result<StreamPtr> ready = co_await client_.open({"GET", "/readyz"})) {
      pass("server", fmt::format("drover {} is ready", Peek(*self)["version"].text()));
    } else {
      flag("server", CheckResult::failed, ready.error().message, "look at its disk or its etcd");
    }
    const auto settings =
        (co_await client_.get(client_.target(ClusterNetwork::info(), std::string(ClusterNetwork::only_name))))
            .and_then(typed<ClusterNetwork>);
    if (settings) network_ = (*settings)->spec;
    const json::object nodes = (co_await client_.get(client_.target(Node::info()))).value_or(json::object());
    traffic_faults_ = traffic_faults_in(Peek(nodes));
    Strings unhealthy;
    for (const Peek node : Peek(nodes)["items"].items()) {
      const Peek status = node["status"];
      if (status["phase"].text() != "Ready" || status["network"]["failure"].exists() ||
          !status["network"]["warnings"].items().empty())
        unhealthy.push_back(node["metadata"]["name"].text());
    }
    if (!unhealthy.empty())
      flag("nodes", CheckResult::warning, "not ready, or with a fault in the network: " + join_some(unhealthy),
           "drover describe node NAME says why");
  }

  /// The agents probe each other through the tunnels. This host's own needs no server to be heard.
  void check_traffic() {
    Strings faults = first_traffic_faults(traffic_faults_);
    if (std::string own = Router::traffic_fault_on_this_host(); !own.empty() && std::ranges::count(faults, own) == 0)
      faults.insert(faults.begin(), std::move(own));
    for (const std::string& fault : faults)
      flag("traffic", CheckResult::failed, fault, "do as the line above says, or look at that agent's log");
  }

  void check_ports() {
    struct Use {
      std::string protocol;
      std::int64_t port;
      std::string purpose;
      std::string setting;
      Sharing sharing = Sharing::alone;
    };
    std::vector<Use> uses{
        {"tcp", network_.proxy.http_port, "routes", "proxy.httpPort of the ClusterNetwork", Sharing::with_our_own},
        {"tcp", network_.proxy.https_port, "routes with TLS", "proxy.httpsPort of the ClusterNetwork",
         Sharing::with_our_own}};
    if (::geteuid() != 0) uses.clear();
    if (interface_number(tunnel_name) == 0)
      uses.push_back({"udp", network_.vxlan_port, "the network", "vxlanPort of the ClusterNetwork"});
    if (network_.encrypts() && interface_number(wireguard_name()) == 0)
      uses.push_back({"udp", network_.wireguard_port, "WireGuard", "wireguardPort of the ClusterNetwork"});
    if (!options_.listen.empty() && !lock_holder(fmt::format("{}/{}", options_.data, name_of(DataFile::lock))))
      uses.push_back(
          {"tcp", Endpoint::parse("host:" + std::string(split(options_.listen, ':').back())).value_or(Endpoint()).port,
           "the server", "--listen"});
    Strings usable;
    for (const Use& use : uses) {
      const std::string name = fmt::format("{}/{}", use.port, use.protocol);
      if (is_port_free(use.protocol, use.port, use.sharing)) {
        usable.push_back(name);
      } else {
        flag("ports", use.setting == "--listen" ? CheckResult::failed : CheckResult::warning,
             fmt::format("{}, for {}, is in use", name, use.purpose),
             fmt::format("stop what ss -tulpn shows on it, or change {}", use.setting));
      }
    }
    if (!usable.empty()) pass("ports", join(usable, ", ") + " can be used");
    if (const Result<> clear = check_no_collision(network_.range); !clear)
      flag("routes", CheckResult::warning, clear.error().message, "change the range before nodes join");
  }

  void check_clock() {
    constexpr const char* remedy =
        "timedatectl set-ntp true, on every host; certificates, slices and schedules go by the clock";
    timex state{};
    if (const Duration off = std::chrono::abs(skew_); off > 5s) {
      flag("clock", off > 5min ? CheckResult::failed : CheckResult::warning,
           fmt::format("it is {} {} the server's", format_age(off), skew_ > 0s ? "ahead of" : "behind"), remedy);
    } else if (::adjtimex(&state) == TIME_ERROR) {
      flag("clock", CheckResult::warning, "nothing keeps it in step", remedy);
    } else {
      pass("clock", "it is kept in step");
    }
  }

  Client& client_;
  ServerOptions options_;
  PackageManager package_manager_ = find_package_manager();
  ClusterNetworkSpec network_;
  NameMap<std::string> traffic_faults_;
  bool is_native_ = false;
  Duration skew_{};
  std::vector<Diagnosis> found_;
};

}  // namespace

Exit run_doctor(Client& client, ServerOptions options, bool as_json) {
  if (!options.listen.empty()) {
    const Result<Endpoint> asked =
        Endpoint::parse(options.listen.starts_with(':') ? "0.0.0.0" + options.listen : options.listen);
    if (!asked) co_return while_doing("--listen", asked.error());
  }
  Doctor doctor(client, std::move(options));
  const std::vector<Diagnosis> found = co_await doctor.examine();
  json::array checks;
  for (const auto& [subject, grade, finding, remedy, package, needed_by] : found) {
    json::object check{{"subject", subject}, {"result", name_of(grade)}, {"finding", finding}, {"remedy", remedy}};
    if (!package.empty()) check.insert({{"package", package}, {"neededBy", name_of(needed_by)}});
    checks.emplace_back(std::move(check));
    if (as_json) continue;
    say(fmt::format("{:<8} {:<9} {}", name_of(grade), subject, finding));
    if (!remedy.empty()) say(fmt::format("{:<18} to mend: {}", "", remedy));
  }
  if (as_json)
    print(to_indented_json(json::object{{"checks", checks}, {"packageManager", name_of(find_package_manager())}}) +
          "\n");
  co_return std::ranges::count(found, CheckResult::failed, &Diagnosis::grade) > 0 ? exit_code::failed : exit_code::done;
}

}  // namespace drover
