#include "api/common/status.hpp"
#include "base/encoding.hpp"
#include "base/log.hpp"
#include "cli/client/client.hpp"
#include "cli/daemon/local_node.hpp"
#include "cli/daemon/machine_record.hpp"
#include "cli/daemon/service.hpp"
#include "cli/daemon/startup_pages.hpp"
#include "cli/output.hpp"
#include "io/interfaces.hpp"
#include "io/process.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

constexpr const char* group_path = "/apis/drover.dev/v1/";

/// What a node keeps of the cluster that it has joined.
struct Membership {
  std::string servers;
  std::string pin;
  std::string certificate;
  Strings learned;
  /// A hash of the last token that had the cluster's pin. After a rotation that pin is not to be trusted again.
  std::string used_token;
  /// It has a token with another pin than it knew, and no certificate from that authority yet.
  bool is_returning = false;

  std::string all_servers() const { return with_learned(servers, learned); }
  static void describe(Fields<Membership>& fields) {
    fields.add("servers", &Membership::servers);
    fields.add("pin", &Membership::pin);
    fields.add("certificate", &Membership::certificate);
    fields.add("learned", &Membership::learned);
    fields.add("usedToken", &Membership::used_token);
  }
};

Result<Membership> membership_in(const DataFolder& folder) {
  TRY_LET(text, folder.read(DataFile::membership));
  Result<Membership> membership = text.empty() ? Membership() : decode<Membership>(text, "membership");
  if (!membership)
    return fail(Code::failed, "{}: {}; remove it, and join with a token", folder.path_of(DataFile::membership),
                membership.error().message);
  return membership;
}

Result<std::unique_ptr<Client>> client_of(const Membership& membership, const std::string& key) {
  TRY_LET(remote, Remote::to(membership.all_servers(), membership.pin, {membership.certificate, key}));
  return std::make_unique<Client>(std::move(remote), "", "");
}

/// Gets the node its certificate, keeps that fresh, and dials with it.
class Credentials {
 public:
  Credentials(Loop& loop, const DataFolder& folder, const LocalNode& node, Membership membership, std::string token)
      : loop_(loop), folder_(folder), node_(node), membership_(std::move(membership)), token_(std::move(token)) {}

  Task<Result<>> prepare() { co_return membership_.certificate.empty() ? co_await obtain() : adopt(); }

  Task<Result<StreamPtr>> dial() {
    if (has_expired()) CO_TRY(co_await obtain());
    const std::shared_ptr<Client> client = client_;
    Result<StreamPtr> connection = co_await with_timeout(
        15s, client->open({"POST", std::string(group_path) + "agent", {}, upgrade_headers(wire::agent_protocol)}));
    // If this connection ends, its server may be frozen.
    client->try_next_server();
    co_return connection;
  }

  Task<> keep_renewing() {
    for (std::string logged;;) {
      const Duration lifetime = facts_.expires - facts_.issued;
      const Duration wait = facts_.issued + lifetime / 3 - loop_.now();
      co_await sleep(std::clamp<Duration>(wait, std::clamp<Duration>(lifetime / 20, 100ms, 1min), 1h));
      if (wait > 1h || has_expired()) continue;
      const Result<> renewed = co_await obtain();
      if (!renewed && std::exchange(logged, renewed.error().message) != logged)
        log::warning("cannot renew the node's certificate yet: {}", logged);
    }
  }

  Task<Result<>> note(wire::Servers told) {
    if (Strings learned = servers_to_keep(membership_.learned, told.addresses); learned != membership_.learned) {
      membership_.servers = without_departed(membership_.servers, membership_.learned, learned);
      membership_.learned = std::move(learned);
      CO_TRY(adopt());
      log::info("the cluster's servers are at {}", join(membership_.learned, ", "));
    }
    if (told.pin != membership_.pin) CO_TRY(co_await obtain());
    // An earlier write may have failed.
    co_return folder_.write(DataFile::membership, encode(membership_));
  }

 private:
  bool has_expired() const { return facts_.expires <= loop_.now(); }

  Result<> adopt() {
    TRY_LET(facts, read_certificate(membership_.certificate));
    TRY_LET(client, client_of(membership_, node_.key()));
    facts_ = facts;
    client_ = std::move(client);
    return folder_.write(DataFile::membership, encode(membership_));
  }

  Task<Result<>> obtain() {
    std::shared_ptr<Client> client = client_;
    if (has_expired()) {
      if (token_.empty())
        co_return fail(Code::unauthorized, "its certificate has expired; run drover join again, with a new token");
      CO_TRY_LET(by_token, Client::remote(membership_.all_servers(), token_, ""));
      client = std::move(by_token);
    }
    CO_TRY_LET(public_key, public_key_of(node_.key()));
    json::object request{{"name", node_.name()}, {"publicKey", public_key}};
    if (membership_.is_returning) request["returning"] = true;
    CO_TRY_LET(reply, co_await with_timeout(30s, client->send("POST", std::string(group_path) + "join", request)));
    membership_.certificate = Peek(reply)["certificate"].text();
    membership_.is_returning = false;
    if (const std::string pin = Peek(reply)["pin"].text(); !pin.empty()) membership_.pin = pin;
    co_return adopt();
  }

  Loop& loop_;
  const DataFolder& folder_;
  const LocalNode& node_;
  Membership membership_;
  std::string token_;
  CertificateFacts facts_;
  std::shared_ptr<Client> client_;
};

Result<> forget_node(const DataFolder& folder) {
  for (const DataFile file : {DataFile::membership, DataFile::assignments, DataFile::directory, DataFile::node_key,
                              DataFile::machine, DataFile::engine, DataFile::node_name})
    TRY(remove_file(folder.path_of(file)));
  return {};
}

Result<Membership> membership_to_use(const DataFolder& folder, const std::string& servers, const std::string& token) {
  TRY_LET(membership, membership_in(folder));
  membership.servers = servers;
  if (token.empty())
    return membership.certificate.empty()
               ? Result<Membership>(fail(Code::bad_request, "give --token, from: drover token create --role node"))
               : membership;
  TRY_LET(text, TokenText::parse(token));
  if (std::exchange(membership.used_token, short_hash(token, 32)) == short_hash(token, 32) ||
      membership.pin == text.pin)
    return membership;
  if (!membership.pin.empty()) {
    // The node may have been away while the authority was rotated. Whose cluster it is shows when it asks.
    membership.is_returning = true;
    membership.certificate.clear();
  }
  membership.pin = text.pin;
  return membership;
}

Exit depart(const DataFolder& folder, LocalNode& node) {
  const Error removal = co_await node.until_dismissed();
  node.stop();
  // The exit code of a bad request keeps systemd from starting a refused copy again and again.
  if (removal.code == Code::conflict)
    co_return fail(Code::bad_request, "this host is a copy of the node {}, and runs none of its replicas", node.name());
  CO_TRY_LET(count, co_await node.evict(folder));
  CO_TRY(forget_node(folder));
  co_return fail(Code::failed, "{}, so its {} went too; its volumes are kept, and it can join again with a token",
                 removal.message, counted(count, "container"));
}

/// With `--install`, it ends once it has joined.
Exit be_node(JoinOptions options) {
  Loop& loop = co_await CurrentLoop();
  Signals stop = prepare_to_serve(loop, options.service);
  CO_TRY_LET(node, LocalNode::from(options.node));
  CO_TRY_LET(servers, Endpoint::parse_list(options.servers));
  CO_TRY_LET(token, token_from(options.token));
  CO_TRY_LET(folder, DataFolder::open(options.data, "agent"));
  CO_TRY_LET(membership, membership_to_use(folder, options.servers, token));
  const bool is_new = !exists(folder.path_of(DataFile::node_name));
  CO_TRY(node->settle_in(loop, folder));
  Credentials credentials(loop, folder, *node, membership, token);
  if (const Result<> prepared = co_await unless(stop.next(), {Code::failed, "interrupted"}, credentials.prepare());
      !prepared) {
    // The next try may choose another name. The key stays, in case the server did take it.
    if (is_new) (void)remove_file(folder.path_of(DataFile::node_name));
    co_return while_doing("cannot join", prepared.error());
  }
  log::info("this host is the node {} of the cluster at {}", node->name(), options.servers);
  if (options.service.installs) co_return exit_code::done;
  announce_readiness();
  Scope background(loop);
  background.spawn(credentials.keep_renewing());
  background.spawn(release_startup_pages());
  node->suggest_address(co_await address_toward(servers.front()));
  node->note_servers_with([&](wire::Servers told) { return credentials.note(std::move(told)); });
  node->start(loop, [&] { return credentials.dial(); });
  const Result<int> outcome = co_await race(until_stopped(stop), depart(folder, *node));
  node->stop();
  co_return outcome;
}

Task<Result<json::object>> tell_server_of_leaving(const DataFolder& folder, std::string key) {
  const Membership membership = membership_in(folder).value_or(Membership());
  if (membership.certificate.empty()) co_return fail(Code::unavailable, "it is a server's own node");
  CO_TRY_LET(client, client_of(membership, key));
  co_return co_await with_timeout(15s, client->send("POST", std::string(group_path) + "leave", {}));
}

}  // namespace

Exit run_join(JoinOptions options) {
  if (!options.service.installs) co_return co_await be_node(std::move(options));
  CO_TRY(check_installable(options.service.flags));
  // The service then needs no token.
  if (!(co_await is_service_running("agent"))) CO_TRY(co_await be_node(options));
  co_return co_await install_service("agent", options.service.flags);
}

Exit run_node_leave(std::string data, std::string docker) {
  CO_TRY_LET(folder, co_await DataFolder::take_from_agent(data));
  CO_TRY_LET(name, folder.read(DataFile::node_name));
  CO_TRY_LET(key, folder.read(DataFile::node_key));
  CO_TRY_LET(last_docker, folder.read(DataFile::engine));
  CO_TRY_LET(machine, MachineRecord::read(folder));
  const bool is_beside_original = machine.shares_engine_with_original(folder, docker.empty() ? last_docker : docker);
  // The containers go first: the server starts others as soon as it is told.
  CO_TRY_LET(count, is_beside_original ? Result<std::int64_t>(0) : co_await evict_local_node(folder, docker));
  // A copy must not take the original out of the cluster.
  Result<json::object> told = fail(Code::conflict, "another machine is the node");
  if (!is_beside_original && !machine.is_copy(folder)) told = co_await tell_server_of_leaving(folder, key);
  CO_TRY(forget_node(folder));
  if (!told && told.error().code == Code::conflict) {
    say(fmt::format("This was a copy of {0}, and {0} stays in the cluster. Removed {1} here; volumes are kept.", name,
                    counted(count, "container")));
    co_return exit_code::done;
  }
  say(fmt::format("{} has left. Removed {}; volumes are kept.", name, counted(count, "container")));
  if (!told && told.error().code != Code::expired)
    say_to_stderr(fmt::format("warning: no server was told ({}); on one, run: drover node remove {} --force",
                              told.error().message, name));
  co_return exit_code::done;
}

}  // namespace drover
