#include <malloc.h>

#include <csignal>

#include "agent/network/links.hpp"
#include "base/log.hpp"
#include "base/unicode.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/daemon/local_node.hpp"
#include "cli/daemon/service.hpp"
#include "cli/daemon/simulated_nodes.hpp"
#include "cluster/admission.hpp"
#include "cluster/deletion.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"
#include "server/leadership.hpp"
#include "store/sqlite_store.hpp"

namespace drover {
namespace {

/// An agent in this process speaks the same messages as any other, through a pipe. It may be on another thread.
Task<Result<StreamPtr>> dial_in_process(Loop& server_loop, std::weak_ptr<Front> front, Peer peer) {
  auto [near, far] = make_pipe();
  server_loop.post([front, peer, end = std::make_shared<StreamPtr>(std::move(far))] {
    if (const std::shared_ptr<Front> alive = front.lock()) alive->accept_own_agent(std::move(*end), peer);
  });
  co_return std::move(near);
}

/// Nothing ran on them, so there is nothing to wait for.
Result<> forget_simulated_nodes(Cluster& cluster, std::int64_t kept) {
  std::set<std::string> names;
  for (std::int64_t number = 1; number <= kept; ++number) names.insert(SimulatedNodes::name(number));
  Transaction transaction(cluster);
  for (const ObjectPtr& node : cluster.state().list(Node::info())) {
    if (node->as<Node>()->is_simulated() && !names.contains(node->meta.name))
      TRY(delete_object(transaction, *node, {.force = true}));
  }
  return transaction.commit();
}

/// `range` is empty to keep the one that the cluster has.
Result<> set_cluster_range(Cluster& cluster, const std::string& range) {
  if (range.empty()) return {};
  Transaction transaction(cluster);
  const Kind& kind = ClusterNetwork::info();
  const json::object document{{"apiVersion", kind.api_version()},
                              {"kind", kind.name},
                              {"metadata", json::object{{"name", ClusterNetwork::only_name}}},
                              {"spec", json::object{{"range", range}}}};
  const ObjectPtr present = cluster.state().find(kind, "", ClusterNetwork::only_name);
  const Result<Admitted> done =
      present ? patch_object(transaction, *present, document) : create_object(transaction, kind, document);
  return done ? transaction.commit() : fail(Code::bad_request, "--cluster-range: {}", done.error().message);
}

Result<> check_cluster_range(const ServerOptions& options) {
  if (options.cluster_range.empty()) return {};
  const Result<> good = Subnet::parse(options.cluster_range).and_then([&](const Subnet& range) {
    return options.no_node || options.node.no_routing ? Result<>() : check_no_collision(range);
  });
  return good ? good : fail(Code::bad_request, "--cluster-range: {}", good.error().message);
}

Result<std::string> read_flag_file(std::string_view flag, const std::string& path) {
  Result<std::string> text = path.empty() ? "" : read_file(path, 1U << 20U);
  if (text && text->empty() && !path.empty()) text = fail(Code::bad_request, "{} is empty", path);
  return text ? text : fail(Code::bad_request, "{}: {}", flag, text.error().message);
}

/// An error does not repeat what the file holds.
Result<std::optional<EtcdLogin>> read_etcd_login(const std::string& path) {
  if (path.empty()) return std::nullopt;
  TRY_LET(bytes, read_flag_file("--etcd-login", path));
  const std::string text = decode_text(bytes).map(with_plain_line_ends).value_or("");
  std::vector<std::string_view> lines = split(text, '\n');
  std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
  const auto halves = lines.size() == 1 ? cut(trim(lines.front()), ':') : std::nullopt;
  if (!halves || trim(halves->first).empty() || halves->second.empty())
    return fail(Code::bad_request, "--etcd-login: {} must hold one line of text, USER:PASSWORD", path);
  return EtcdLogin{std::string(trim(halves->first)), std::string(halves->second)};
}

/// Nothing for the embedded store.
Result<std::optional<EtcdSettings>> etcd_settings(const ServerOptions& options) {
  if (options.store.empty()) return std::nullopt;
  const auto [scheme, rest] = cut(options.store, ':').value_or(std::pair("", ""));
  if ((scheme != "etcd" && scheme != "etcds") || !rest.starts_with("//"))
    return fail(Code::bad_request, "--store: write etcd://HOST:PORT,... or, for TLS, etcds://HOST:PORT,...");
  const Result<std::vector<Endpoint>> members = Endpoint::parse_list(rest.substr(2));
  if (!members) return while_doing("--store", members.error());
  TRY_LET(login, read_etcd_login(options.etcd_login));
  if (scheme == "etcd" && (options.etcd_ca + options.etcd_certificate).empty())
    return EtcdSettings{.members = *members, .login = login};
  TRY_LET(authorities, read_flag_file("--etcd-ca", options.etcd_ca));
  TRY_LET(certificate, read_flag_file("--etcd-cert", options.etcd_certificate));
  TRY_LET(key, read_flag_file("--etcd-key", options.etcd_key));
  const Result<Tls> tls = Tls::with({{certificate, key}, authorities});
  if (!tls) return while_doing("--etcd-ca, --etcd-cert or --etcd-key", tls.error());
  return EtcdSettings{.members = *members, .tls = *tls, .login = login};
}

/// The TCP side of a server.
struct Reach {
  std::unique_ptr<Listener> listener;
  /// For other hosts to use. The first is the best guess.
  Strings addresses;
  /// For its certificate.
  Strings hosts{"localhost"};
};

Task<Result<Reach>> open_listener(Loop& loop, const ServerOptions& options) {
  Reach reach;
  if (options.listen.empty()) co_return std::move(reach);
  const Result<Endpoint> asked =
      Endpoint::parse(options.listen.starts_with(':') ? "0.0.0.0" + options.listen : options.listen);
  if (!asked) co_return while_doing("--listen", asked.error());
  const Result<Endpoint> advertised = options.advertise.empty() ? asked : Endpoint::parse(options.advertise);
  if (!advertised) co_return while_doing("--advertise", advertised.error());
  std::string host = advertised->host;
  if (host == "0.0.0.0" || host == "::") host = options.node.address;
  if (host.empty() && !options.store.empty())
    co_return fail(
        Code::bad_request,
        "the other servers need one address for this one; give --advertise HOST:PORT, or put it in --listen");
  CO_TRY_LET(addresses, co_await resolve(asked->host));
  CO_TRY_LET(listener, Listener::open_tcp(loop, addresses.front(), asked->port));
  reach.addresses = {
      Endpoint{host.empty() ? host_name() : host, advertised->port == 0 ? listener->port() : advertised->port}.text()};
  reach.listener = std::move(listener);
  std::ranges::copy(local_addresses(), std::back_inserter(reach.hosts));
  reach.hosts.insert(reach.hosts.end(), {host_name(), host.empty() ? "localhost" : host});
  co_return std::move(reach);
}

Result<std::string> cluster_key_for(const ServerOptions& options, const DataFolder& folder) {
  const std::string path = options.cluster_key.empty() ? folder.path_of(DataFile::cluster_key) : options.cluster_key;
  if (options.store.empty() && !exists(path) && exists(folder.path_of(DataFile::store)))
    return fail(Code::failed, "{} is missing, and the store does not open without it; put it back from a copy", path);
  return cluster_key_in(path);
}

Exit serve(const ServerOptions& options, const DataFolder& folder, LocalNode* node, std::optional<EtcdSettings> shared,
           Reach reach, Signals& stop) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(guard, StoreGuard::inspect(folder, {options.store, options.cluster_key, options.restore}));
  CO_TRY_LET(key, cluster_key_for(options, folder));
  std::optional<EtcdClient> etcd(std::move(shared));
  const auto front = std::make_shared<Front>(loop, reach.hosts);
  const ServerContext context{
      loop, *front, guard, key, {options.certificate_lifetime, reach.addresses}, [&](Cluster& cluster) {
        return forget_simulated_nodes(cluster, options.simulate).and_then([&] {
          return set_cluster_range(cluster, options.cluster_range);
        });
      }};
  if (!etcd) {
    CO_TRY_LET(store, open_sqlite_store(folder.path_of(DataFile::store)));
    CO_TRY(co_await lead_alone(context, std::move(store)));
  }
  CO_TRY_LET(socket, Listener::open(loop, folder.path_of(DataFile::socket)));
  CO_TRY_LET(docker_socket, Listener::open(loop, folder.path_of(DataFile::docker_socket)));
  Scope listeners(loop);
  listeners.spawn(
      docker_socket->serve_each([&](StreamPtr connection) { return front->serve_docker(std::move(connection)); }));
  listeners.spawn(socket->serve_each([&](StreamPtr connection) { return front->serve_local(std::move(connection)); }));
  if (reach.listener)
    listeners.spawn(
        reach.listener->serve_each([&](StreamPtr connection) { return front->serve_remote(std::move(connection)); }));

  const auto dialer = [&](Peer peer) {
    return [&loop, weak = std::weak_ptr(front), peer] { return dial_in_process(loop, weak, peer); };
  };
  if (node != nullptr)
    node->start(
        loop, dialer({Peer::Is::own_node, node->name(), public_key_of(node->key()).and_then(key_fingerprint).value()}));
  std::optional<SimulatedNodes> simulated;
  if (options.simulate > 0)
    simulated.emplace(options.simulate, options.simulates_network, dialer({Peer::Is::own_node}));
  log::info("drover {} is serving on unix://{}{}", version(), folder.path_of(DataFile::socket),
            reach.listener ? " and " + reach.addresses.front() : "");
  announce_readiness();
  if (!etcd) co_return co_await until_stopped(stop);

  LeaderCandidate candidate(context, *etcd, reach.listener ? reach.addresses.front() : "");
  const Result<int> outcome = co_await race(until_stopped(stop), candidate.run());
  co_await candidate.step_down("it is stopping");
  co_return outcome;
}

}  // namespace

Signals prepare_to_serve(Loop& loop, const ServiceOptions& options) {
  static const NameMap<log::Level> levels{{"debug", log::Level::debug},
                                          {"info", log::Level::info},
                                          {"warning", log::Level::warning},
                                          {"error", log::Level::error}};
  log::set_level(levels.at(options.log_level));
  log::set_format(options.log_format == "json" ? log::Format::json : log::Format::text);
  // The log may be a pipe whose reader has gone, and a file may reach its size limit. Neither should end the process.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  raise_open_file_limit();
  // What one thread has freed is then there for another, and the few that we have seldom contend.
  ::mallopt(M_ARENA_MAX, 1);
  // Fast bins are merged all at once, by whichever allocation comes next: after a large deletion that is a long turn.
  ::mallopt(M_MXFAST, 0);
  return {loop, {SIGINT, SIGTERM}};
}

Exit until_stopped(Signals& stop) {
  co_await stop.next();
  log::info("stopping; containers are left running");
  co_return exit_code::done;
}

Exit run_server(ServerOptions options) {
  Loop& loop = co_await CurrentLoop();
  Signals stop = prepare_to_serve(loop, options.service);
  CO_TRY_LET(node, options.no_node ? std::unique_ptr<LocalNode>() : LocalNode::from(options.node));
  CO_TRY(check_cluster_range(options));
  CO_TRY_LET(etcd, etcd_settings(options));
  if (options.service.installs) {
    CO_TRY(check_installable(options.service.flags));
    co_return co_await install_service("server", options.service.flags);
  }
  CO_TRY_LET(folder, DataFolder::open(options.data, "server"));
  CO_TRY_LET(reach, co_await open_listener(loop, options));
  if (node) CO_TRY(node->settle_in(folder));
  if (node && !etcd) node->accept_copied_folder();
  if (node)
    node->suggest_address(reach.listener ? Ipv4::parse(split(reach.addresses.front(), ':').front()).value_or(Ipv4())
                                         : Ipv4());
  if (node && node->name().starts_with("sim-") && options.simulate > 0)
    co_return fail(Code::bad_request, "--simulate needs the names that start with sim-");
  if (etcd && exists(folder.path_of(DataFile::store)))
    log::warning("{} is not used with --store; its contents come over by drover backup and drover restore",
                 folder.path_of(DataFile::store));
  const Result<int> outcome = co_await serve(options, folder, node.get(), std::move(etcd), std::move(reach), stop);
  if (node) node->stop();
  co_return outcome;
}

}  // namespace drover
