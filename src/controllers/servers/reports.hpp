#pragma once

#include "cluster/cluster.hpp"
#include "io/endpoint.hpp"
#include "model/cluster_server.hpp"

namespace drover {

/// The `store_id` of a server that was given `--store`. With SQLite it is empty.
inline constexpr std::string_view external_store = "external";

inline bool is_own_etcd(std::string_view store_id) { return !store_id.empty() && store_id != external_store; }

/// What each server tells the leader every second, and what a new one joins with.
struct ServerReport {
  std::string name;
  ServerFacts facts;
  /// Of a server that joins and has been in a cluster.
  std::string cluster_id;
  /// What a certificate for its member of etcd is to be issued for.
  std::string tls_key;
  Strings hosts;
  /// Its member runs, and knows who leads etcd.
  bool is_serving = false;
  std::string trouble;
  /// The id of a member whose data this server has lost.
  std::string lost_member;

  static void describe(Fields<ServerReport>& fields);
};

/// The leader's answer. What is empty stays as it is.
struct ServerOrders {
  /// These three are only for a server that joins.
  std::string store_id;
  Bytes cluster_key;
  std::string cluster_id;

  Strings addresses;
  std::string member_id;
  std::string initial_cluster;
  std::string certificate;
  std::string signer;
  /// The certificates of the authorities that its member is to accept.
  Strings trusted;

  static void describe(Fields<ServerOrders>& fields);
};

/// A server's etcd listens on the two ports after the server's own.
Endpoint etcd_peer_endpoint(const Endpoint& server);
Endpoint etcd_client_endpoint(const Endpoint& server);
/// Empty if `address` is none.
std::string etcd_peer_url(std::string_view address);

/// etcd has an authority of its own, or it would let in every node and every user with a certificate. Its key follows
/// from that of the cluster's authority, so the two are rotated together. Two calls give certificates that differ and
/// verify the same, so compare them by `pin_of_etcd_authority`.
Credential etcd_authority_of(const Identity& cluster, Time now);
std::string pin_of_etcd_authority(std::string_view certificate);
/// Fills in the certificate and its signer.
Result<> issue_etcd_certificate(const Identity& cluster, const ServerReport& report, Time now, ServerOrders& orders);

}  // namespace drover
