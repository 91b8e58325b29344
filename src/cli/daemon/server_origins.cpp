#include "cli/daemon/server_origins.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "base/unicode.hpp"
#include "cli/client/client.hpp"
#include "cli/data/transfers.hpp"
#include "io/interfaces.hpp"
#include "io/restic.hpp"
#include "io/terminal.hpp"
#include "server/repository_restore.hpp"

namespace drover {
namespace {

/// The first server may have to start etcd, and move its state there.
constexpr Duration patience_to_join = 2min;

Result<std::string> repository_password(const ServerOptions& options) {
  Result<std::string> password = environment_variable("RESTIC_PASSWORD").value_or("");
  if (!options.password_file.empty()) {
    password = read_file(options.password_file, 1U << 16U).and_then(decode_text);
    if (!password) return fail(Code::bad_request, "--password-file: {}", password.error().message);
  } else if (password->empty() && is_terminal(STDIN_FILENO)) {
    password = ask_in_secret("The repository's password: ");
  }
  if (password && trim(*password).empty())
    return fail(Code::bad_request, "give the repository's password, with --password-file or in RESTIC_PASSWORD");
  return password.map([](const std::string& text) { return std::string(trim(text)); });
}

}  // namespace

Task<Result<ListenSettings>> listen_settings_for(const ServerOptions& options,
                                                 const std::optional<StoreMembership>& membership) {
  ListenSettings settings{options.listen, options.advertise, options.node.address, !options.store.empty()};
  if (membership) {
    if (settings.listen.empty()) settings.listen = membership->listen;
    const bool is_on_every_address = settings.listen.starts_with(':') || settings.listen.starts_with("0.0.0.0:") ||
                                     settings.listen.starts_with("[::]:");
    if (settings.advertise.empty() && (options.listen.empty() || is_on_every_address))
      settings.advertise = membership->address;
  } else if (!options.join.empty() && settings.listen.empty()) {
    const Result<std::vector<Endpoint>> servers = Endpoint::parse_list(options.join);
    if (!servers) co_return while_doing("--join", servers.error());
    const Ipv4 address = co_await address_toward(servers->front());
    if (!address && options.node.address.empty())
      co_return fail(Code::bad_request, "the other servers need an address for this one; give --listen HOST:PORT");
    settings.listen =
        Endpoint{options.node.address.empty() ? address.text() : options.node.address, servers->front().port}.text();
  }
  co_return settings;
}

Task<Result<StoreMembership>> join_as_server(const ServerOptions& options, const DataFolder& folder,
                                             const TcpEndpoint& tcp, std::string name,
                                             const std::optional<StoreMembership>& earlier) {
  if (exists(folder.path_of(DataFile::store)))
    co_return fail(Code::bad_request, "{} holds a cluster of its own; give --data another folder",
                   folder.absolute_path());
  CO_TRY_LET(token, token_from(options.token));
  if (token.empty()) co_return fail(Code::bad_request, "give --token, from: drover token create --role server");
  CO_TRY(check_can_run_etcd(tcp.bound));
  for (const Endpoint& port : {etcd_peer_endpoint(tcp.bound), etcd_client_endpoint(tcp.bound)}) {
    if (const auto free = Listener::open_tcp(co_await CurrentLoop(), port.host, port.port); !free)
      co_return while_doing("etcd takes the two ports after that of --listen", free.error());
  }
  CO_TRY_LET(client, Client::remote(options.join, token, ""));
  CO_TRY(co_await client->call({"GET", self_path}));
  StoreMembership membership = blank_membership(name, tcp);
  CO_TRY_LET(public_key, ClusterKey::public_key_in(folder));
  ServerReport report = report_of_server(std::move(name), tcp, public_key);
  report.tls_key = public_key_of(membership.key).value_or("");
  if (earlier) std::tie(report.cluster_id, report.facts.store_id) = std::tie(earlier->cluster_id, earlier->store_id);
  CO_TRY_LET(body, parse_json_object(encode(report)));

  const Loop& loop = co_await CurrentLoop();
  Result<json::object> reply;
  std::string logged;
  for (const Duration deadline = loop.uptime() + patience_to_join;; co_await sleep(200ms)) {
    reply = co_await client->send("POST", "/apis/drover.dev/v1/joinserver", body);
    if (reply || reply.error().code != Code::unavailable || loop.uptime() > deadline) break;
    if (std::exchange(logged, reply.error().message) != reply.error().message) log::info("waiting: {}", logged);
  }
  if (!reply) co_return Failure(reply.error());
  CO_TRY_LET(orders, decode<ServerOrders>(to_json(*reply), "orders"));
  CO_TRY(ClusterKey::write(options.cluster_key.empty() ? folder.path_of(DataFile::cluster_key) : options.cluster_key,
                           orders.cluster_key.raw));
  membership.take(orders);
  CO_TRY(membership.write(folder));
  log::info("this host is the server {} of the cluster at {}", membership.name, options.join);
  co_return membership;
}

Task<Result<std::string>> backup_from_repository(const ServerOptions& options) {
  RepositoryRestore wanted{.repository = options.restore_from,
                           .snapshot = options.restore_snapshot,
                           .is_on_new_hosts = options.is_on_new_hosts};
  const Result<RepositoryType> type = type_of_repository(wanted.repository);
  if (!type) co_return fail(Code::bad_request, "--restore-from: {}", type.error().message);
  CO_TRY_LET(at,
             options.restore_at.empty() ? Time() : parse_moment(options.restore_at, (co_await CurrentLoop()).now()));
  wanted.at = at;
  CO_TRY_LET(password, repository_password(options));
  wanted.login[restic_login::password] = password;
  if (*type == RepositoryType::s3) {
    for (const auto& [key, variable] : {std::pair(restic_login::access_key_id, "AWS_ACCESS_KEY_ID"),
                                        std::pair(restic_login::secret_access_key, "AWS_SECRET_ACCESS_KEY"),
                                        std::pair(restic_login::region, "AWS_DEFAULT_REGION")}) {
      if (const std::optional<std::string> value = environment_variable(variable)) wanted.login[key] = *value;
    }
    if (!wanted.login.contains(restic_login::access_key_id) || !wanted.login.contains(restic_login::secret_access_key))
      co_return fail(Code::bad_request, "--restore-from: for S3, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  Result<std::string> backup = co_await state_from_repository(std::move(wanted));
  if (!backup)
    co_return fail(Code::bad_request, "cannot restore from {}: {}", options.restore_from, backup.error().message);
  co_return backup;
}

}  // namespace drover
