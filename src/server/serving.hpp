#pragma once

#include <set>

#include "server/leadership.hpp"
#include "server/peers/own_etcd.hpp"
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
  /// Of its Server.
  std::string name;
  /// Set if it is one of the servers whose etcd Drover runs.
  std::optional<StoreMembership> membership;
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
  Serving(Loop& loop, const DataFolder& folder, ServingSettings settings, TcpEndpoint tcp, StoreGuard guard,
          ClusterKey key);

  Result<> listen();
  Task<Result<int>> serve();
  ServerReport own_report() const;
  /// Ends only if the server has been removed.
  Task<Result<int>> keep_reporting();
  /// An `expired` error if another server has recovered without this one, which must then not lead a second cluster.
  Task<Result<int>> check_not_replaced();
  Task<Result<int>> keep_checking_not_replaced();
  Task<Result<>> recover();

  // The way from SQLite to etcd, in move_to_etcd.cpp.
  Task<Result<>> ask_for_move();
  Task<Result<std::unique_ptr<OwnEtcd>>> start_first_member();
  /// Waits until a move is asked for. If that fails, the server leads on SQLite as before; an error means that it
  /// cannot.
  Task<Result<>> move_when_asked();

  const DataFolder& folder_;
  ServingSettings settings_;
  TcpEndpoint tcp_;
  StoreGuard guard_;
  ClusterKey key_;
  std::optional<EtcdClient> external_etcd_;
  std::unique_ptr<OwnEtcd> own_etcd_;
  /// While a move is being prepared: where those who asked for it find out whether etcd has started.
  std::shared_ptr<std::optional<Result<>>> move_outcome_;
  Signal move_changed_;
  std::shared_ptr<Front> front_;
  ServerContext context_;
  std::shared_ptr<Term> term_on_sqlite_;
  std::unique_ptr<LeaderCandidate> candidate_;
  std::unique_ptr<Listener> socket_;
  std::unique_ptr<Listener> docker_socket_;
  Scope listeners_;
};

/// What a server says of itself, apart from its store.
ServerReport report_of_server(std::string name, const TcpEndpoint& tcp, std::string public_key);
/// A membership with the server's name, its addresses and a new key, and as yet of no etcd.
StoreMembership blank_membership(std::string name, const TcpEndpoint& tcp);
/// For a server whose state is in its own etcd.
Result<> remove_sqlite_store(const DataFolder& folder);
/// What messages call that.
inline constexpr const char* own_etcd_name = "the servers' etcd";

}  // namespace drover
