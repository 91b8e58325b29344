#include <csignal>

#include "agent/network/links.hpp"
#include "base/log.hpp"
#include "base/unicode.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/daemon/local_node.hpp"
#include "cli/daemon/server_origins.hpp"
#include "cli/daemon/service.hpp"
#include "cli/daemon/simulated_nodes.hpp"
#include "cli/daemon/startup_pages.hpp"
#include "io/process.hpp"
#include "server/serving.hpp"

namespace drover {
namespace {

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

/// Nothing for a server that is not, or no longer, one of those whose etcd Drover runs.
Result<std::optional<StoreMembership>> present_membership(const ServerOptions& options, const DataFolder& folder) {
  TRY_LET(membership, StoreMembership::read(folder));
  if (!membership) return std::nullopt;
  if (!options.store.empty())
    return fail(Code::bad_request,
                "--store: the state of {} is in an etcd that Drover runs; give --data another folder",
                folder.absolute_path());
  if (!membership->is_removed) return membership;
  if (!options.join.empty()) return std::nullopt;
  return fail(Code::bad_request,
              "the server {} has been removed from the cluster; to make it one again, start it with --join and --token",
              membership->name);
}

/// A server with no node has its address for a name, since one host may have several.
std::string server_name_for(const LocalNode* node, const TcpEndpoint& tcp) {
  if (node != nullptr) return node->name();
  return short_name_from(tcp.listener ? tcp.address : host_name());
}

/// Opens the port, joins if it is asked to, and fills in `settings` with what follows from that.
Task<Result<TcpEndpoint>> take_place(const ServerOptions& options, const DataFolder& folder, LocalNode* node,
                                     ServingSettings& settings) {
  CO_TRY_LET(membership, present_membership(options, folder));
  CO_TRY_LET(listening, co_await listen_settings_for(options, membership));
  CO_TRY_LET(tcp, co_await open_tcp_endpoint(listening));
  if (membership && membership->address != tcp.address)
    co_return fail(Code::bad_request, "its member of etcd is at {}; keep that address, or {}", membership->address,
                   membership->addresses.size() > 1 ? "remove the server and join it again"
                                                    : "take a backup there and start another folder with --restore");
  if (node != nullptr) CO_TRY(node->settle_in(co_await CurrentLoop(), folder));
  settings.name = server_name_for(node, tcp);
  settings.membership = membership;
  if (!membership && !options.join.empty()) {
    Result<StoreMembership> joined = co_await join_as_server(options, folder, tcp, settings.name);
    if (!joined) co_return while_doing("cannot join", joined.error());
    settings.membership = std::move(*joined);
  } else if (membership && !options.join.empty() && !options.token.empty()) {
    // It may have been removed while it was off. If it was not, or nobody answers, it goes on as the member that it is.
    Result<StoreMembership> joined =
        co_await with_timeout(3s, join_as_server(options, folder, tcp, settings.name, membership));
    if (joined) settings.membership = std::move(*joined);
  }
  co_return std::move(tcp);
}

Exit install_server(ServerOptions options, std::unique_ptr<LocalNode> node) {
  CO_TRY(check_installable(options.service.flags));
  // The service then needs no token.
  if (!options.join.empty() && !(co_await is_service_running("server"))) {
    CO_TRY_LET(folder, DataFolder::open(options.data, "server"));
    ServingSettings settings;
    CO_TRY(co_await take_place(options, folder, node.get(), settings));
  }
  // A native node holds the lock of its runtime, which the service is about to need.
  node.reset();
  co_return co_await install_service("server", options.service.flags);
}

Exit serve(const ServerOptions& options, const DataFolder& folder, LocalNode* node, ServingSettings settings,
           TcpEndpoint tcp, Signals& stop) {
  Loop& loop = co_await CurrentLoop();
  for (std::int64_t number = 1; number <= options.simulate; ++number)
    settings.simulated_nodes.insert(SimulatedNodes::name(number));
  const std::string also_on = tcp.listener ? " and " + tcp.address : "";
  CO_TRY_LET(serving, co_await Serving::start(folder, std::move(settings), std::move(tcp)));

  if (node != nullptr)
    node->start(loop, serving->dialer_for({Peer::Is::own_node, node->name(),
                                           public_key_of(node->key()).and_then(key_fingerprint).value()}));
  std::optional<SimulatedNodes> simulated;
  if (options.simulate > 0)
    simulated.emplace(options.simulate, options.simulates_network, options.simulated_gpus,
                      serving->dialer_for({Peer::Is::own_node}));
  log::info("drover {} is serving on unix://{}{}", version(), folder.path_of(DataFile::socket), also_on);
  announce_readiness();
  Scope tidying(loop);
  tidying.spawn(release_startup_pages());
  co_return co_await serving->run(until_stopped(stop));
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
  if (options.service.installs) co_return co_await install_server(options, std::move(node));
  CO_TRY_LET(folder, DataFolder::open(options.data, "server"));
  ServingSettings settings{.store = {options.store, options.cluster_key, options.restore + options.restore_from},
                           .etcd = etcd,
                           .certificate_lifetime = options.certificate_lifetime,
                           .audit_size = options.audit_size.value_or(usual_audit_size),
                           .cluster_range = options.cluster_range};
  const Error interrupted{Code::failed, "interrupted"};
  CO_TRY_LET(tcp, co_await unless(stop.next(), interrupted, take_place(options, folder, node.get(), settings)));
  if (!options.restore_from.empty()) {
    CO_TRY_LET(backup, co_await unless(stop.next(), interrupted, backup_from_repository(options)));
    settings.store.backup = std::move(backup);
  }
  if (node && !etcd && !settings.membership) node->accept_copied_folder();
  if (node)
    node->suggest_address(tcp.listener ? Ipv4::parse(split(tcp.address, ':').front()).value_or(Ipv4()) : Ipv4());
  if (node && node->name().starts_with("sim-") && options.simulate > 0)
    co_return fail(Code::bad_request, "--simulate needs the names that start with sim-");
  if (etcd && exists(folder.path_of(DataFile::store)))
    log::warning("{} is not used with --store; its contents come over by drover backup and drover restore",
                 folder.path_of(DataFile::store));
  const Result<int> outcome = co_await serve(options, folder, node.get(), std::move(settings), std::move(tcp), stop);
  if (node) node->stop();
  co_return outcome;
}

}  // namespace drover
