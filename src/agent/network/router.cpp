#include "agent/network/router.hpp"

#include <unistd.h>

#include "agent/network/dns/names.hpp"
#include "io/child.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr const char* run_root = "/run/drover";
constexpr std::int64_t spare_resolvers = 8;

/// For what does not outlast a reboot. There is one for each network namespace, as there is one table and one bridge.
std::string run_folder() { return fmt::format("{}/net-{}", run_root, network_namespace_id()); }
std::string run_path(std::string_view name) { return qualified(run_folder(), name); }

Result<> check_means(const RoutingOptions& options) {
  if (!options.routes) return fail(Code::failed, "it was started with --no-routing");
  if (::geteuid() != 0) return fail(Code::failed, "its agent is not root");
  Strings missing{"ip", "bridge", "nft"};
  if (!options.engine_socket.empty()) missing.emplace_back("iptables");
  if (options.serves_dns) missing.emplace_back("dnsmasq");
  std::erase_if(missing, has_program);
  if (!missing.empty()) return fail(Code::failed, "it lacks {}", join(missing, ", "));
  if (options.engine_socket.empty()) return {};
  // Any other program may be a proxy for an engine on another host. systemd holds the socket for one that it starts.
  if (const std::string program = neighbour_behind(options.engine_socket); program != "dockerd" && program != "systemd")
    return fail(Code::failed, "its engine is not a dockerd in the network namespace of its agent");
  return {};
}

/// The networks that the cluster's one network stands in for.
Strings networks_replaced_for(const AssignmentContext& context) {
  Strings replaced{default_network};
  for (const wire::NetworkOrders& network : context.bundle->networks) {
    if (network.spec.spans_nodes()) replaced.push_back(network.spec.engine_name);
  }
  return replaced;
}

std::string resolv_conf_of_host() { return read_file(resolv_conf_path, 1U << 16U).value_or(""); }

}  // namespace

Result<std::unique_ptr<Backend>> Router::open(Host& host, const RoutingOptions& options,
                                              std::function<void()> ask_for_update) {
  TRY(check_means(options));
  TRY(make_public_folder(run_root));
  TRY(make_public_folder(run_folder()));
  Result<FileDescriptor> lock = lock_file(run_path("lock"), "");
  if (!lock) return fail(Code::failed, "another agent routes for its host");
  TRY(update_file(run_path("owner"), options.data_folder, 0644));
  TRY_LET(resolv_files, ResolvFiles::open(options.data_folder, host.runtime.capabilities().snap_folder));
  return std::make_unique<Router>(host, options, std::move(*lock), std::move(resolv_files), std::move(ask_for_update));
}

Router::Router(Host& host, RoutingOptions options, FileDescriptor lock, ResolvFiles resolv_files,
               std::function<void()> ask_for_update)
    : host_(host),
      options_(std::move(options)),
      lock_(std::move(lock)),
      resolv_files_(std::move(resolv_files)),
      links_(host.runtime, Ipv4::parse(host.settings.address).value_or(Ipv4()), run_folder()),
      resolvers_(run_path("dns")),
      firewall_(host.loop, run_folder(), host.runtime.capabilities().has_engine),
      source_guard_(host.loop, run_folder(), host.runtime.capabilities().has_engine),
      wireguard_(host.loop, options_.data_folder, run_folder(), ask_for_update),
      traffic_(run_path("traffic-fault")),
      peers_(host.loop, run_path("silent-peers"), std::move(ask_for_update)),
      waiting_room_(host.loop, run_path("waiting.sock")),
      proxy_(run_path("proxy"), &waiting_room_) {}

Task<> Router::dismantle(std::string data_folder) {
  ResolvFiles::remove_all(data_folder);
  WireGuard::forget_keys(data_folder);
  if (read_file(run_path("owner"), data_folder.size()) != data_folder) co_return;
  Resolvers(run_path("dns")).keep_only({});
  Proxy(run_path("proxy")).kill();
  co_await delete_wireguard_device();
  co_await Links::dismantle();
  co_await Firewall::dismantle(run_folder());
  co_await SourceGuard::dismantle();
  remove_folder(run_folder());
}

std::string Router::traffic_fault_on_this_host() {
  return lock_holder(run_path("lock")) ? read_file(run_path("traffic-fault"), 1U << 16U).value_or("") : "";
}

Task<Result<Strings>> Router::update(const wire::Directory& directory) {
  if (!directory.peers.contains(host_.settings.node)) co_return Strings();
  const Topology topology(directory, host_.settings.node, peers_.silent(), wireguard_.proven_keys());
  bridge_ = links_.bridge_of(topology);
  other_name_servers_ = topology.settings.dns.servers;
  CO_TRY_LET(warnings, co_await links_.build(topology, host_.node_labels()));
  std::ranges::copy(co_await source_guard_.update(topology.self.subnet), std::back_inserter(warnings));
  const Result<NameMap<std::int64_t>> ports =
      options_.serves_dns ? co_await resolvers_.update(topology) : NameMap<std::int64_t>();
  // Whatever has become of DNS, the rules must follow the replicas.
  CO_TRY_LET(more, co_await firewall_.update(topology, ports.value_or(resolvers_.known_ports())));
  co_await wireguard_.update(topology, links_.inner_mtu());
  CO_TRY(co_await links_.reach_peers(topology));
  if (const Result<> open = topology.self.is_proxy ? waiting_room_.update(topology) : Result<>(); !open)
    warnings.push_back(open.error().message);
  std::ranges::copy(peers_.watch(topology), std::back_inserter(warnings));
  std::ranges::copy(co_await traffic_.update(topology, peers_.contacts(), wireguard_), std::back_inserter(warnings));
  if (!ports) co_return Failure(ports.error());
  // A request that wakes a workload should not have to wait for its name server to start too.
  const bool has_sleepers =
      std::ranges::any_of(directory.services, [](const auto& entry) { return entry.second->waits; });
  resolvers_.keep_only(*ports, has_sleepers ? spare_resolvers : 0);
  warnings.insert(warnings.end(), more.begin(), more.end());
  co_return warnings;
}

Task<Strings> Router::finish(const wire::Directory& directory) {
  const Boxed<wire::Peer>* self = lookup(directory.peers, host_.settings.node);
  if (self == nullptr || !(*self)->is_proxy) {
    proxy_.retire();
    co_return Strings();
  }
  const Result<Strings> warnings = co_await proxy_.update(directory);
  co_return warnings ? *warnings : Strings{"the proxy does not have the latest routes: " + warnings.error().message};
}

void Router::invalidate() {
  links_.invalidate();
  firewall_.invalidate();
  source_guard_.invalidate();
  wireguard_.invalidate();
  traffic_.invalidate();
}

void Router::describe_traffic(NodeNetwork& status) const {
  status.public_key = wireguard_.key_to_report();
  traffic_.fill_in(status);
}

std::vector<int> Router::daemons() const {
  std::vector<int> all = resolvers_.pids();
  if (const std::optional<int> haproxy = proxy_.pid()) all.push_back(*haproxy);
  return all;
}

bool Router::resolves_for(const AssignmentContext& context, const wire::Member& member) const {
  return options_.serves_dns &&
         (context.replica_template().dns_settings().servers.empty() || !member.upstreams.empty());
}

void Router::join(const AssignmentContext& context, const wire::Member& member, SandboxSpec& sandbox) {
  sandbox.interface = SandboxInterface{.network = cluster_network_name,
                                       .address = member.address,
                                       .replaces = networks_replaced_for(context),
                                       .wiring = Wiring{bridge_, member.address}};
  if (resolves_for(context, member)) sandbox.name_server = bridge_.gateway;
}

Result<std::optional<std::string>> Router::cluster_resolv_conf(const AssignmentContext& context,
                                                               const wire::Member& member) {
  const ContainerDns dns = context.replica_template().dns_settings();
  if (!other_name_servers_.empty() && dns.servers.empty() && needs_only_service_names(member)) {
    TRY_LET(text, resolv_conf_for_feed(other_name_servers_, member.ns, dns));
    TRY_LET(file, resolv_files_.write(member.address.text(), text));
    return file;
  }
  if (!resolves_for(context, member)) return std::nullopt;
  // The engine's own resolver would answer first with the names of every namespace's containers on this node, so it is
  // asked only by those that need what it alone knows.
  const Strings replaced = networks_replaced_for(context);
  const auto is_replaced = [&](const auto& attachment) { return std::ranges::count(replaced, attachment.first) > 0; };
  if (!std::ranges::all_of(needs_of(context.replica_template()).network_attachments, is_replaced)) return std::nullopt;
  TRY_LET(text, resolv_conf(bridge_.gateway, dns, resolv_conf_of_host()));
  TRY_LET(file, resolv_files_.write(member.address.text(), text));
  return file;
}

Result<std::optional<std::string>> Router::default_resolv_conf(bool is_on_host_network) {
  if (!options_.serves_dns) return std::nullopt;
  TRY_LET(file, is_on_host_network ? resolv_files_.write("host", resolv_conf_of_host())
                                   : resolv_files_.write("engine", "nameserver 127.0.0.11\noptions ndots:0\n"));
  return file;
}

}  // namespace drover
