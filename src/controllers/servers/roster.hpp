#pragma once

#include "controllers/servers/membership_plan.hpp"
#include "controllers/servers/reports.hpp"
#include "store/etcd_client.hpp"

namespace drover {

/// What the leader's roster needs of the process that it runs in.
struct Deployment {
  /// Empty where there are no Servers to keep, as in a simulation.
  std::function<ServerReport()> own_report;
  /// Null unless Drover runs it.
  EtcdClient* own_etcd = nullptr;
  /// For a server on SQLite: starts its etcd, and then goes on to move the state there, which ends this term.
  std::function<Task<Result<>>()> share_store;
};

/// Records, as a server begins to lead, that it does. `is_founder` is for the first member of a new etcd, which drops
/// the Servers of the last one. Any other that is not on the list has been removed, and gets an `expired` error.
Result<> register_leader(Cluster& cluster, const ServerReport& own, bool is_founder);

/// Keeps the Server objects true, and etcd's members in step with them.
class ServerRoster {
 public:
  ServerRoster(Cluster& cluster, Deployment deployment);

  /// `unavailable` while the state is on its way from SQLite to etcd, and `already_exists` for one of the servers.
  Task<Result<ServerOrders>> join(ServerReport report, std::string token);
  /// `expired` if the server has been removed.
  Result<ServerOrders> take_report(const ServerReport& report);
  /// A server on SQLite sends no reports, so call this before relying on its facts.
  Result<> note_own_facts();
  /// The servers whose members of etcd accept any authority but the newest, or have a certificate of another.
  Strings servers_on_old_authority() const;

 private:
  struct EtcdMemberFacts {
    std::string id;
    std::string peer_url;
    bool is_learner = false;
  };

  struct Hearing {
    Duration at{};
    bool is_serving = false;
    std::string lost_member;
    /// When its member last served, or it had none.
    Duration last_well{};
  };

  Task<> run();
  void mark_silent_servers();
  Task<Result<>> adjust_members();
  std::vector<MemberView> views() const;
  const EtcdMemberFacts* member_of(const ClusterServer& server) const;
  Duration silence_of(const std::string& server) const;
  Result<> add_tls_orders(const ServerReport& report, ServerOrders& orders) const;
  const std::string& newest_signer() const;

  Cluster& cluster_;
  Deployment deployment_;
  Duration began_;
  NameMap<Hearing> hearings_;
  std::vector<EtcdMemberFacts> members_;
  /// Since when the voters are even in number, and until when they are not made so again after that took too long.
  std::optional<Duration> even_since_;
  Duration no_growth_until_{};
  std::string last_removed_;
  std::string last_failure_;
  /// The cluster's pin, and the certificate of the etcd authority that goes with it.
  mutable std::pair<std::string, std::string> signer_;
  Scope tasks_;
};

}  // namespace drover
