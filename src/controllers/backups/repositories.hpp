#pragma once

#include "cluster/cluster.hpp"
#include "io/restic.hpp"
#include "io/worker.hpp"
#include "wire/data_tasks.hpp"

namespace drover {

/// What follows from a repository's password. A node can read all of a repository, so it gets a second password in
/// place of the first, and the cluster's state is sealed with a key that only the first gives.
struct RepositoryKeys {
  std::string node_password;
  std::string state_key;

  /// This is slow by design.
  static RepositoryKeys of(std::string_view password, std::string_view repository_id);
  std::string seal_state(std::string_view backup) const;
  Result<std::string> unseal_state(std::string_view sealed) const;
};

struct OpenRepository {
  Restic restic;
  std::string id;
  RepositoryKeys keys;

  /// Fills in what a node needs to use it.
  void lend_to(wire::DataTask& task) const;
};

/// Opens the BackupTargets' repositories, and makes one that is new.
class Repositories {
 public:
  /// `cache` is a folder for restic, or empty.
  Repositories(Cluster& cluster, std::string cache) : cluster_(cluster), cache_(std::move(cache)) {}

  /// It asks restic only if the target or its Secret has changed, or after `forget`.
  Task<Result<OpenRepository>> open(std::string target);
  void forget(const std::string& target) { opened_.erase(target); }
  /// The target's snapshots. Users ask for this, and restic is slow to open a repository, so they take turns.
  Task<Result<std::vector<ResticSnapshot>>> snapshots(std::string target, Strings filters);

  /// Runs a job that would hold up the writer.
  Task<std::string> compute(std::function<std::string()> job) { return worker().run<std::string>(std::move(job)); }

 private:
  Task<Result<OpenRepository>> open_anew(Restic restic, std::string known_id);
  Worker& worker();

  Cluster& cluster_;
  std::string cache_;
  NameMap<OpenRepository> opened_;
  /// By target, so that two callers do not both make its repository.
  NameMap<Semaphore> opening_;
  Semaphore listing_{2};
  /// Made when it is first needed, since most servers have no BackupTarget.
  std::unique_ptr<Worker> worker_;
};

}  // namespace drover
