#include "server/serving.hpp"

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

/// Nothing ran on simulated nodes, so there is nothing to wait for.
Result<> forget_simulated_nodes(Cluster& cluster, const std::set<std::string>& kept) {
  Transaction transaction(cluster);
  for (const ObjectPtr& node : cluster.state().list(Node::info())) {
    if (node->as<Node>()->is_simulated() && !kept.contains(node->meta.name))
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

Result<std::string> cluster_key_for(const StoreOptions& options, const DataFolder& folder) {
  const std::string path = options.cluster_key.empty() ? folder.path_of(DataFile::cluster_key) : options.cluster_key;
  if (options.store.empty() && !exists(path) && exists(folder.path_of(DataFile::store)))
    return fail(Code::failed, "{} is missing, and the store does not open without it; put it back from a copy", path);
  return cluster_key_in(path);
}

}  // namespace

Serving::Serving(Loop& loop, ServingSettings settings, TcpEndpoint tcp, StoreGuard guard, std::string cluster_key)
    : settings_(std::move(settings)),
      tcp_(std::move(tcp)),
      guard_(std::move(guard)),
      etcd_(settings_.etcd),
      front_(std::make_shared<Front>(loop, tcp_.hosts)),
      context_{loop,
               *front_,
               guard_,
               std::move(cluster_key),
               {.certificate_lifetime = settings_.certificate_lifetime,
                .addresses = tcp_.addresses,
                .audit_size = settings_.audit_size},
               [this](Cluster& cluster) { return take_up_settings(cluster, settings_); }},
      listeners_(loop) {}

Task<Result<std::unique_ptr<Serving>>> Serving::start(const DataFolder& folder, ServingSettings settings,
                                                      TcpEndpoint tcp) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(guard, StoreGuard::inspect(folder, settings.store));
  CO_TRY_LET(key, cluster_key_for(settings.store, folder));
  std::unique_ptr<Serving> serving(
      new Serving(loop, std::move(settings), std::move(tcp), std::move(guard), std::move(key)));
  if (!serving->etcd_) {
    CO_TRY_LET(store, open_sqlite_store(folder.path_of(DataFile::store)));
    CO_TRY(co_await lead_alone(serving->context_, std::move(store)));
  }
  CO_TRY(serving->listen(folder));
  co_return std::move(serving);
}

Result<> Serving::listen(const DataFolder& folder) {
  TRY_LET(socket, Listener::open(context_.loop, folder.path_of(DataFile::socket)));
  TRY_LET(docker_socket, Listener::open(context_.loop, folder.path_of(DataFile::docker_socket)));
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

Task<Result<int>> Serving::run(Task<Result<int>> stopped) {
  if (!etcd_) co_return co_await std::move(stopped);
  LeaderCandidate candidate(context_, *etcd_, tcp_.listener ? tcp_.addresses.front() : "");
  const Result<int> outcome = co_await race(std::move(stopped), candidate.run());
  co_await candidate.step_down("it is stopping");
  co_return outcome;
}

}  // namespace drover
