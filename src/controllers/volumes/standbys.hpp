#pragma once

#include "dispatcher/data_tasks.hpp"
#include "state/data_group.hpp"

namespace drover {

/// Keeps the standby copies fresh, starts from them when their policy says so, and removes the copies on nodes that
/// no standby or transfer has a use for.
class Standbys final : public Observer {
 public:
  Standbys(Cluster& cluster, Dispatcher& nodes);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// The copies of one group, as they are being made.
  struct Refresh {
    CopyRoute route;
    std::vector<std::shared_ptr<const Volume>> volumes;
    Duration longest_pause{};
    Time taken;
    Consistency consistency = Consistency::live;
  };

  /// What is remembered of a group from one look at it to the next.
  struct Tending {
    Time tried;
    Time next_failover;
    CopyRoute route;
    /// The nodes whose disks had no room for a copy.
    Strings full_nodes;
  };

  void follow(const Object& object);
  /// Tends the group for as long as this is its first Volume with a policy.
  Task<> tend(std::string ns, std::string name);
  /// Does what is due, and gives the time until more may be.
  Task<Duration> tend_once(const Volume& volume, Tending& tending);
  Task<> until_overtaken(const Volume& volume);
  void fail_over_if_due(const Volume& volume, const StandbyPolicy& policy, Tending& tending);
  Result<std::string> node_for(const DataGroup& group, const StandbyPolicy& policy, const std::string& present,
                               const Strings& full_nodes);
  Task<Result<>> refresh(Refresh& copies);
  Task<Result<>> pass_while_paused(Refresh& copies, std::string generation);
  wire::DataTask task_for(const Volume& volume, const std::string& node) const;
  Result<> record_copies(const Refresh& copies, const std::string& generation);
  void record_failure(const Refresh& copies, const std::string& why);
  Task<> keep_sweeping();
  bool is_wanted(const std::string& node, const std::string& copy) const;

  Cluster& cluster_;
  Dispatcher& nodes_;
  /// As `namespace/name`, the Volumes with a policy or a copy.
  std::set<std::string> tended_;
  /// As `node/copy`, those that a refresh is writing.
  std::multiset<std::string> being_filled_;
  std::set<std::string> nodes_with_copies_;
  Semaphore slots_{4};
  Signal changed_;
  Signal has_copies_;
  Scope tasks_;
};

}  // namespace drover
