#pragma once

#include <set>

#include "server/leadership.hpp"
#include "server/tcp_endpoint.hpp"

namespace drover {

struct ServingSettings {
  StoreOptions store;
  /// Nothing for the embedded store.
  std::optional<EtcdSettings> etcd;
  Duration certificate_lifetime;
  /// In bytes.
  std::int64_t audit_size = usual_audit_size;
  /// Empty to keep the range that the cluster has.
  std::string cluster_range;
  /// The simulated nodes that this process runs. Any others are deleted from the cluster.
  std::set<std::string> simulated_nodes;
};

/// A server from its start to its stop: it opens the store, listens, and leads or follows.
class Serving {
 public:
  /// With the embedded store, the server leads by the time that this returns.
  static Task<Result<std::unique_ptr<Serving>>> start(const DataFolder& folder, ServingSettings settings,
                                                      TcpEndpoint tcp);

  /// How an agent in this process connects. The dialer may be called on any thread, and may outlive the server.
  std::function<Task<Result<StreamPtr>>()> dialer_for(Peer peer) const;
  /// Serves until `stopped` ends, or the store can never be used again.
  Task<Result<int>> run(Task<Result<int>> stopped);

 private:
  Serving(Loop& loop, ServingSettings settings, TcpEndpoint tcp, StoreGuard guard, std::string cluster_key);

  Result<> listen(const DataFolder& folder);

  ServingSettings settings_;
  TcpEndpoint tcp_;
  StoreGuard guard_;
  std::optional<EtcdClient> etcd_;
  std::shared_ptr<Front> front_;
  ServerContext context_;
  std::unique_ptr<Listener> socket_;
  std::unique_ptr<Listener> docker_socket_;
  Scope listeners_;
};

}  // namespace drover
