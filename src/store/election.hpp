#pragma once

#include "store/etcd_client.hpp"

namespace drover {

/// One server's bid for one term of leadership. The leader is whoever holds one key, on a lease of a few seconds.
class Election {
 public:
  /// `address` is where the other servers can reach this one.
  Election(Loop& loop, EtcdClient& etcd, std::string address)
      : loop_(loop), etcd_(etcd), address_(std::move(address)) {}

  struct Leader {
    std::string address;
    /// Differs for each term.
    std::int64_t term = 0;
  };

  /// Takes the lead if nobody has it. Gives the other server that has it, or nothing if this one has.
  Task<Result<std::optional<Leader>>> campaign();
  /// The server that leads, if any. This never takes the lead.
  Task<Result<std::optional<Leader>>> look();

  /// Renews the lease until the lead is lost, and gives the cause.
  Task<Error> hold();

  /// For an etcd that was made from a copy of another: ends the term of any leader but the one at `address`.
  static Task<Result<>> unseat_all_but(EtcdClient& etcd, std::string address);

  /// Lets another take over at once.
  Task<> resign();

  /// True while the lease lasts by this host's clock. Only `fence` is proof of leadership.
  bool seems_to_lead() const { return loop_.uptime() < leads_until_; }

  /// A condition for transactions that holds only during this term.
  json::object fence() const;

 private:
  Task<Result<json::object>> bid();

  Loop& loop_;
  EtcdClient& etcd_;
  std::string address_;
  std::int64_t lease_ = 0;
  /// No key is written at -1, so there is no passing the fence before the lead is won.
  std::int64_t term_ = -1;
  Duration leads_until_{};
};

}  // namespace drover
