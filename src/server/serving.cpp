#include "server/serving.hpp"

#include "base/log.hpp"
#include "base/version.hpp"
#include "cluster/admission.hpp"
#include "cluster/deletion.hpp"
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

/// Nothing ran on simulated nodes, so there is nothing to wait for. Those with a key have joined from another process,
/// and connect again.
Result<> forget_simulated_nodes(Cluster& cluster, const std::set<std::string>& kept) {
  Transaction transaction(cluster);
  for (const ObjectPtr& node : cluster.state().list(Node::info())) {
    if (node->as<Node>()->is_simulated() && node->as<Node>()->status.identity.key.empty() &&
        !kept.contains(node->meta.name))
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

/// Makes the stored cluster agree with the flags that the server was started with.
Result<> take_up_settings(Cluster& cluster, const ServingSettings& settings) {
  TRY(forget_simulated_nodes(cluster, settings.simulated_nodes));
  return set_cluster_range(cluster, settings.cluster_range);
}

Result<ClusterKey> cluster_key_for(const StoreOptions& options, const DataFolder& folder) {
  const std::string path = options.cluster_key.empty() ? folder.path_of(DataFile::cluster_key) : options.cluster_key;
  if (!exists(path) &&
      (exists(folder.path_of(DataFile::peers)) || (options.store.empty() && exists(folder.path_of(DataFile::store)))))
    return fail(Code::failed, "{} is missing, and the store does not open without it; put it back from a copy", path);
  return ClusterKey::open(path, folder);
}

}  // namespace

ServerReport report_of_server(std::string name, const TcpEndpoint& tcp, std::string public_key) {
  return {.name = std::move(name),
          .facts = {tcp.address, std::string(version()), std::move(public_key)},
          .hosts = tcp.hosts};
}

StoreMembership blank_membership(std::string name, const TcpEndpoint& tcp) {
  // With the port 0, the next start must get the port that this one was given.
  const std::string listen = tcp.settings.listen.ends_with(":0") ? tcp.bound.text() : tcp.settings.listen;
  return {.name = std::move(name),
          .listen = listen,
          .advertise = tcp.address,
          .address = tcp.address,
          .key = make_private_key()};
}

Serving::Serving(Loop& loop, const DataFolder& folder, ServingSettings settings, TcpEndpoint tcp, StoreGuard guard,
                 ClusterKey key)
    : folder_(folder),
      settings_(std::move(settings)),
      tcp_(std::move(tcp)),
      guard_(std::move(guard)),
      key_(std::move(key)),
      external_etcd_(settings_.etcd),
      front_(std::make_shared<Front>(loop, tcp_.hosts)),
      context_{loop,
               *front_,
               guard_,
               key_,
               {.certificate_lifetime = settings_.certificate_lifetime,
                .addresses = tcp_.address.empty() ? Strings() : Strings{tcp_.address},
                .audit_size = settings_.audit_size,
                .restic_cache = folder.path_of(DataFile::restic_cache),
                .deployment = {[this] { return own_report(); }, nullptr, [this] { return ask_for_move(); }}},
               [this](Cluster& cluster) -> Result<> {
                 TRY(register_leader(cluster, own_report(), own_etcd_ && own_etcd_->membership().is_founder));
                 return take_up_settings(cluster, settings_);
               }},
      listeners_(loop) {
  front_->recover_with([this] { return recover(); });
}

Task<Result<std::unique_ptr<Serving>>> Serving::start(const DataFolder& folder, ServingSettings settings,
                                                      TcpEndpoint tcp) {
  Loop& loop = co_await CurrentLoop();
  const std::optional<StoreMembership> membership = settings.membership;
  if (membership) {
    if (exists(folder.path_of(DataFile::store)) && !membership->is_founder)
      co_return fail(
          Code::bad_request,
          "{} is here, but {} says that the state is in etcd; move the one that is not meant out of the folder",
          folder.path_of(DataFile::store), folder.path_of(DataFile::peers));
    // A crash may have cut the move short after its last step that counts.
    CO_TRY(remove_sqlite_store(folder));
    settings.store.store = own_etcd_name;
  }
  CO_TRY_LET(guard, StoreGuard::inspect(folder, settings.store));
  settings.store.backup = {};
  CO_TRY_LET(key, cluster_key_for(settings.store, folder));
  std::unique_ptr<Serving> serving(
      new Serving(loop, folder, std::move(settings), std::move(tcp), std::move(guard), std::move(key)));
  if (membership) {
    CO_TRY_LET(own, co_await OwnEtcd::start(folder, *membership, serving->tcp_.bound));
    serving->own_etcd_ = std::move(own);
  } else if (!serving->external_etcd_) {
    CO_TRY_LET(store, open_sqlite_store(folder.path_of(DataFile::store)));
    CO_TRY_LET(term, co_await lead_alone(serving->context_, std::move(store), serving->tcp_.listener != nullptr));
    serving->term_on_sqlite_ = term;
  }
  CO_TRY(serving->listen());
  co_return std::move(serving);
}

Result<> Serving::listen() {
  TRY_LET(socket, Listener::open(context_.loop, folder_.path_of(DataFile::socket)));
  TRY_LET(docker_socket, Listener::open(context_.loop, folder_.path_of(DataFile::docker_socket)));
  socket_ = std::move(socket);
  docker_socket_ = std::move(docker_socket);
  listeners_.spawn(
      docker_socket_->serve_each([this](StreamPtr connection) { return front_->serve_docker(std::move(connection)); }));
  listeners_.spawn(
      socket_->serve_each([this](StreamPtr connection) { return front_->serve_local(std::move(connection)); }));
  if (tcp_.listener)
    listeners_.spawn(tcp_.listener->serve_each(
        [this](StreamPtr connection) { return front_->serve_remote(std::move(connection)); }));
  return {};
}

std::function<Task<Result<StreamPtr>>()> Serving::dialer_for(Peer peer) const {
  return [&loop = context_.loop, front = std::weak_ptr(front_), peer = std::move(peer)] {
    return dial_in_process(loop, front, peer);
  };
}

ServerReport Serving::own_report() const {
  ServerReport report = report_of_server(settings_.name, tcp_, key_.public_key());
  report.facts.cluster_key_id = key_.stored_id();
  if (external_etcd_) report.facts.store_id = external_store;
  if (own_etcd_) own_etcd_->add_to(report);
  return report;
}

Task<Result<int>> Serving::keep_reporting() {
  for (std::string logged;; co_await sleep(own_etcd_ ? 500ms : 2s)) {
    if (own_etcd_) co_await own_etcd_->look_at_member();
    const ServerReport report = own_report();
    const Result<json::object> reply = co_await front_->ask_leader("serverreport", encode(report));
    if (!own_etcd_ || report.facts.store_id != own_etcd_->membership().store_id) continue;
    if (!reply && reply.error().code == Code::expired) co_return Failure(reply.error());
    // The candidate tells when there is no leader.
    if (!reply) continue;
    const Result<ServerOrders> orders = decode<ServerOrders>(to_json(*reply), "orders");
    const Result<> obeyed = orders ? co_await own_etcd_->obey(*orders) : Failure(orders.error());
    if (!obeyed && std::exchange(logged, obeyed.error().message) != obeyed.error().message)
      log::warning("cannot change this server's member of etcd: {}", logged);
  }
}

Task<Result<int>> Serving::check_not_replaced() {
  if (own_etcd_ && co_await own_etcd_->has_been_replaced())
    co_return fail(Code::expired, "the cluster has been recovered without the server {}", own_etcd_->membership().name);
  co_return 0;
}

Task<Result<int>> Serving::keep_checking_not_replaced() {
  while (true) {
    co_await sleep(10s);
    CO_TRY(co_await check_not_replaced());
  }
}

Task<Result<>> Serving::recover() {
  if (own_etcd_) co_return co_await own_etcd_->recover();
  co_return fail(Code::conflict, "this server's state is in {}, so it has no quorum to recover",
                 external_etcd_ ? "an etcd that Drover does not run" : "SQLite");
}

Task<Result<int>> Serving::serve() {
  while (term_on_sqlite_) CO_TRY(co_await move_when_asked());
  if (own_etcd_) context_.settings.deployment.own_etcd = &own_etcd_->client();
  EtcdClient& etcd = external_etcd_ ? *external_etcd_ : own_etcd_->client();
  candidate_ = std::make_unique<LeaderCandidate>(context_, etcd, tcp_.address, own_report().name);
  Result<int> end = co_await check_not_replaced();
  if (end) end = co_await race(candidate_->run(), race(keep_reporting(), keep_checking_not_replaced()));
  if (end || end.error().code != Code::expired || !own_etcd_) co_return end;
  own_etcd_->note_removal();
  // The exit code of a bad request keeps systemd from starting it again and again.
  co_return fail(Code::bad_request, "{}; to make it one again, start it with --join and --token", end.error().message);
}

Task<Result<int>> Serving::run(Task<Result<int>> stopped) {
  const Result<int> outcome = co_await race(std::move(stopped), serve());
  if (candidate_) co_await candidate_->step_down("it is stopping");
  if (own_etcd_) co_await own_etcd_->member().stop();
  co_return outcome;
}

}  // namespace drover
