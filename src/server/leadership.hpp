#pragma once

#include "server/front.hpp"
#include "server/store_guard.hpp"
#include "store/etcd_client.hpp"

namespace drover {

struct ServerContext {
  Loop& loop;
  Front& front;
  StoreGuard& guard;
  std::string cluster_key;
  ServerSettings settings;
  /// Run on taking the lead, before anything is served.
  std::function<Result<>(Cluster&)> prepare;
};

/// Opens a store that is this server's alone, and leads.
Task<Result<>> lead_alone(const ServerContext& context, std::unique_ptr<Store> store);

/// Follows and leads by turns, on a store that other servers share.
class LeaderCandidate {
 public:
  /// `address` is where the others can reach this one.
  LeaderCandidate(const ServerContext& context, EtcdClient& etcd, std::string address)
      : context_(context), etcd_(etcd), address_(std::move(address)) {}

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
  std::shared_ptr<Term> term_;
  Standing standing_ = Standing::starting;
  std::string last_logged_;
  bool has_campaigned_ = false;
};

}  // namespace drover
