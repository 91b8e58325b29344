#pragma once

#include "controllers/servers/reports.hpp"
#include "io/tls.hpp"
#include "server/data_folder.hpp"

namespace drover {

/// What a server keeps about the etcd that Drover runs. It must be on disk, since nothing can be read before etcd is.
/// Writing it is the one step that makes a move from SQLite, a join or a recovery count.
struct StoreMembership {
  std::string cluster_id;
  std::string store_id;
  std::string name;
  /// The server's flags, so that a later start needs none.
  std::string listen;
  std::string advertise;
  /// Where the others reach this server.
  std::string address;
  /// Of all the servers, this one too.
  Strings addresses;
  /// For its member, and for itself as a client of any member.
  std::string key;
  std::string certificate;
  std::string signer;
  Strings trusted;

  /// Empty until the leader has added this server's member.
  std::string initial_cluster;
  std::string member_id;
  /// The member's data, under `DataFile::etcd`. A new member gets a new one, so that it never finds another's data.
  std::string data_folder;
  bool has_served = false;
  /// It is the first member of its etcd, and the stored Servers may not say so yet.
  bool is_founder = false;
  bool is_removed = false;
  /// After a recovery, until the new etcd says so too: the `store_id` of the one that it replaces.
  std::string replaced_store_id;

  /// Nothing if the folder has none.
  static Result<std::optional<StoreMembership>> read(const DataFolder& folder);
  Result<> write(const DataFolder& folder) const;

  /// Takes in what the orders change.
  void take(const ServerOrders& orders);
  /// Makes it the only member of a new etcd.
  void found_store();
  Result<Tls> tls() const;
  /// This server's own comes first.
  std::vector<Endpoint> etcd_endpoints() const;

  static void describe(Fields<StoreMembership>& fields);
};

}  // namespace drover
