#pragma once

#include "cluster/cluster.hpp"
#include "server/data_folder.hpp"

namespace drover {

/// The flags of `drover server` that say where its state is.
struct StoreOptions {
  /// The URL of etcd. Empty for the embedded store.
  std::string store;
  /// The path of the key. Empty for the one in the data folder.
  std::string cluster_key;
  /// A backup for a store that is empty to begin with.
  std::string restore;
  /// Its text, if that is not to be read from a file of the name `restore`.
  std::string backup;
};

/// Keeps a server that has had a store from starting with an empty one, which would found another cluster and leave
/// every node, token and volume of the old one behind. The data folder remembers that there was a store.
class StoreGuard {
 public:
  /// Call it before the cluster key or the store is made. It refuses if the SQLite file is missing.
  static Result<StoreGuard> inspect(const DataFolder& folder, const StoreOptions& options);

  /// Whether the server may go on with a store that has turned out to be empty.
  Result<> check_may_be_empty() const;
  /// What that store then begins with: the backup of `--restore`, or nothing.
  Result<Snapshot> first_contents(const Cluster& cluster);
  /// Call it whenever the store has been seen to hold a cluster.
  void note_store();

 private:
  StoreGuard(const DataFolder& folder, StoreOptions options) : folder_(&folder), options_(std::move(options)) {}

  const DataFolder* folder_;
  StoreOptions options_;
  /// The name of the file that shows that there was a store. Empty if none does.
  std::string evidence_;
  /// Until the store holds a cluster.
  std::optional<std::string> backup_;
  bool has_restored_ = false;
  bool has_noted_ = false;
};

}  // namespace drover
