#pragma once

#include <set>

#include "cluster/cluster.hpp"
#include "dispatcher/directory/parts.hpp"
#include "dispatcher/directory/policy_index.hpp"
#include "wire/directory.hpp"

namespace drover {

/// Works out the directory from the state, at a cost that follows what has changed.
class DirectoryBuilder {
 public:
  explicit DirectoryBuilder(const Cluster& cluster) : cluster_(cluster) { start_over(); }

  /// Notes what the change makes stale. Returns whether it may bear on the directory.
  bool note(const Change& change);
  void start_over();
  /// Works out part of the delta, with at most so many members. Gives whether that was all.
  bool build_delta(std::size_t most_members);
  struct Delta {
    DirectoryParts::Changes parts;
    bool has_new_settings = false;
  };
  /// What has changed since the last call, but for the certificates.
  Delta take_delta();

  /// The whole directory and the certificates, as of the last `take_delta`.
  const wire::Directory& all() const { return all_; }
  const DirectoryParts& parts() const { return parts_; }
  const wire::Certificates& certificates() const { return certificates_; }
  /// Rises whenever the certificates change.
  std::int64_t certificates_version() const { return certificates_version_; }

 private:
  using Key = std::pair<std::string, std::string>;

  bool mark(const Replica& replica);
  void mark_namespace(const std::string& ns) { stale_namespaces_[ns].clear(); }
  void mark_stale_namespaces(std::size_t most_replicas_marked);
  bool note_for_policies(const Change& change);
  /// Which entries are private depends on the settings, and on whose the Networks are.
  bool note_for_parts(const Change& change);
  void renew_policies(wire::Directory& delta);
  void renew_certificates();

  const Cluster& cluster_;
  wire::Directory all_;
  DirectoryParts parts_;
  /// What has been gathered, and is not in `all_` yet.
  wire::Directory delta_;
  PolicyIndex policies_;
  wire::Certificates certificates_;
  std::int64_t certificates_version_ = 0;
  /// What the Secrets in use hold for the proxy, or nothing if that is unfit, by resourceVersion. Checking one is slow.
  NameMap<std::string> checked_secrets_;

  std::set<std::string> stale_peers_;
  /// The namespace and the name, by uid.
  NameMap<Key> stale_members_;
  std::set<Key> stale_services_;
  std::set<Key> stale_policies_;
  /// All of whose replicas may have other Services or NetworkPolicies now, each with the key of the last that is
  /// marked.
  NameMap<std::string> stale_namespaces_;
  bool has_stale_certificates_ = false;
};

}  // namespace drover
