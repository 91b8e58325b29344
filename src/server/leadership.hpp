#pragma once

#include "server/cluster_key.hpp"
#include "server/front.hpp"
#include "server/store_guard.hpp"
#include "store/etcd_client.hpp"

namespace drover {

struct ServerContext {
  Loop& loop;
  Front& front;
  StoreGuard& guard;
  ClusterKey& cluster_key;
  ServerSettings settings;
  /// Run on taking the lead, before anything is served.
  std::function<Result<>(Cluster&)> prepare;
};

/// Opens a store that is this server's alone, and leads. `may_end` is as in a Term.
Task<Result<std::shared_ptr<Term>>> lead_alone(const ServerContext& context, std::shared_ptr<Store> store,
                                               bool may_end);

/// Follows and leads by turns, on a store that other servers share.
class LeaderCandidate {
 public:
  /// `address` is where the others can reach this one, and `name` is that of its Server.
  LeaderCandidate(const ServerContext& context, EtcdClient& etcd, std::string address, std::string name)
      : context_(context), etcd_(etcd), address_(std::move(address)), name_(std::move(name)) {}

  /// Ends only if the store can never be used: it is damaged, emptied, newer, or sealed with another key.
  Task<Result<int>> run();
  /// After `run` is cancelled: lets another take over at once.
  Task<> step_down(std::string why);

 private:
  enum class Standing : std::uint8_t { starting, without_etcd, following, leading, deposed };

  /// Reads the store and campaigns once. Returns whether this server has won.
  Task<Result<bool>> follow_once();
  Task<Result<>> serve_term();
  /// Logs the words, unless they were the last to be logged.
  void announce(Standing standing, std::string words);

  const ServerContext& context_;
  EtcdClient& etcd_;
  std::string address_;
  std::string name_;
  /// How many times in a row a server with no vote has found that nobody leads.
  std::int64_t vacancies_ = 0;
  std::shared_ptr<Term> term_;
  Standing standing_ = Standing::starting;
  std::string last_logged_;
  bool has_campaigned_ = false;
};

}  // namespace drover
