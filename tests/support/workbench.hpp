#pragma once

#include "cluster/apply.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "model/scale_request.hpp"
#include "support/expect.hpp"
#include "support/memory_store.hpp"
#include "support/simulated_loop.hpp"

namespace drover {

inline const std::string test_key(cluster_key_size, 'k');

/// The document of a workload. `spec` and `container` are YAML members, such as "replicas: 3, floor: 1".
json::object workload_document(std::string_view name, std::string_view spec = "", std::string_view container = "",
                               std::string_view volumes = "");

/// A cluster with no control loop and no agents, so that a test takes each step itself.
class Workbench {
 public:
  Workbench() { reopen(); }

  /// Forgets all that is in memory, as a restart does.
  void reopen();
  Cluster& cluster() { return *cluster_; }
  const State& state() const { return cluster_->state(); }

  /// Adds ready nodes n1, n2 and so on, each with this many CPUs and 8Gi.
  Workbench& nodes(std::int64_t count, std::int64_t cpus = 4);
  /// Changes a node as a merge patch would. `patch` is YAML.
  Workbench& patch_node(std::string_view name, std::string_view patch);
  /// Has the node report itself ready, with its status changed.
  Workbench& report_node(const std::string& name, const std::function<void(NodeStatus&)>& edit);
  Workbench& lose(std::string_view node, Duration silence = longest_silence);
  Result<std::vector<Admitted>> try_apply(std::vector<json::object> documents);
  /// Applies a workload and reconciles it.
  Summary apply(std::string_view name, std::string_view spec = "", std::string_view container = "",
                std::string_view volumes = "");
  Summary reconcile(std::string_view name);

  /// Makes a ScaleRequest and takes its first turn. `spec` is YAML members.
  ScaleStatus scale(std::string_view spec);

  /// Reports each replica that has room ready, or stopped if it is terminating, as nodes would.
  void nodes_comply();
  /// Reconciles and complies until nothing changes.
  Summary settle(std::string_view name);
  /// The same for all workloads, the most important first.
  void settle_all();
  void report(const Replica& replica, ReplicaStatus status);

  /// A committed transaction.
  template <class Change>
  void change(Change make) {
    Transaction transaction(*cluster_);
    make(transaction);
    must(transaction.commit());
  }

  const Workload& workload(std::string_view name) const { return *state().get<Workload>("default", name); }
  std::vector<const Replica*> replicas(std::string_view name) const;
  /// How many replicas that are not stopping each node has.
  NameMap<std::int64_t> spread(std::string_view name) const;
  /// The messages of a workload's events with this reason.
  Strings events(std::string_view name, std::string_view reason) const;

  SimulatedLoop loop;
  MemoryStore store;

 private:
  std::unique_ptr<Cluster> cluster_;
  std::uint64_t openings_ = 0;
  std::int64_t nodes_ = 0;
};

/// The messages of the blocked reasons, joined.
std::string blocked_reasons_of(const Summary& summary);

}  // namespace drover
