#pragma once

#include "server/front.hpp"
#include "server/store_guard.hpp"
#include "store/etcd_client.hpp"

namespace drover {

struct Post {
  Loop& loop;
  Front& front;
  StoreGuard& guard;
  std::string cluster_key;
  ServerSettings settings;
  /// Run on taking the lead, before anything is served.
  std::function<Result<>(Cluster&)> prepare;
};

/// Opens a store that is this server's alone, and leads.
Task<Result<>> lead_alone(const Post& post, std::unique_ptr<Store> store);

/// Follows and leads by turns, on a store that other servers share.
class Contender {
 public:
  /// `address` is where the others can reach this one.
  Contender(const Post& post, EtcdClient& etcd, std::string address)
      : post_(post), etcd_(etcd), address_(std::move(address)) {}

  /// It ends only if the store can never be used: it is damaged, emptied, newer, or sealed with another key.
  Task<Result<int>> run();
  /// After `run` is cancelled: lets another take over at once.
  Task<> step_down(std::string why);

 private:
  /// Whether it has won.
  Task<Result<bool>> follow_once();
  Task<Result<>> serve_term();
  void announce(std::string standing);

  const Post& post_;
  EtcdClient& etcd_;
  std::string address_;
  std::shared_ptr<Term> term_;
  std::string standing_;
};

}  // namespace drover
