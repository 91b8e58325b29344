#pragma once

#include <map>
#include <set>
#include <vector>

#include "model/autoscaler.hpp"
#include "model/event.hpp"
#include "model/holding.hpp"
#include "model/job.hpp"
#include "model/quota.hpp"
#include "model/service.hpp"
#include "model/stack.hpp"
#include "model/volume.hpp"
#include "state/kind_index.hpp"
#include "state/label_counts.hpp"
#include "state/ledger.hpp"
#include "state/views.hpp"

namespace drover {

/// The cluster as objects in memory, with indexes that follow each change at a cost that does not grow with its size.
/// A pointer or a reference from here is good until the next change.
/// A replica's Revision must be here before it comes and until it has gone.
class State {
 public:
  State() { clear(); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ObjectPtr find(const Kind& kind, std::string_view ns, std::string_view name) const;
  template <class T>
  const T* get(std::string_view ns, std::string_view name) const {
    return static_cast<const T*>(find(T::info(), ns, name).get());
  }
  /// In order of namespace and name. With no namespace, in all.
  std::vector<ObjectPtr> list(const Kind& kind, std::string_view ns = {}) const;
  /// Of those, the first `most` whose `namespace/name` comes after `key`.
  std::vector<ObjectPtr> list_after(const Kind& kind, std::string_view ns, std::string_view key,
                                    std::size_t most) const;
  /// As `list`, for a caller that keeps none. Sharing an object writes to it, which after a fork is a page fault.
  template <class T>
  std::vector<const T*> view(std::string_view ns = {}) const {
    std::vector<const T*> found;
    for (auto [at, end] = entries_after(T::info(), ns, ""); at != end; ++at)
      found.push_back(static_cast<const T*>(at->second.get()));
    return found;
  }
  /// In all namespaces.
  std::size_t count(const Kind& kind) const;
  bool has_any(const Kind& kind, std::string_view ns) const;

  /// Each returns what was there before, or null.
  ObjectPtr put(ObjectPtr object);
  ObjectPtr erase(const Object& object);
  void clear();

  /// One of the indexes in `state/indexes/`.
  template <class I>
  const I& index() const {
    return static_cast<const I&>(*kind_indexes_[index_number<I>]);
  }

  const ReplicaGroup& replicas_of(const Workload& workload) const;
  /// The replicas that have no owner.
  const ReplicaGroup& orphans_in(std::string_view ns) const;
  const Workload* owner_of(const Replica& replica) const;
  const RevisionView& revision(std::string_view ns, std::string_view name) const;
  const RevisionView& revision_of(const Replica& replica) const;

  /// Null if there is no such Node.
  const NodeView* node(std::string_view name) const;
  const std::set<const NodeView*, ByLoad>& nodes_by_load() const { return indexes_.nodes_by_load; }
  const ObjectSet<Node>& lost_or_draining_nodes() const { return indexes_.unsettled_nodes; }
  /// The nodes that report a Docker volume of this name.
  const ObjectSet<Node>& nodes_with_volume(std::string_view name) const { return indexes_.nodes_by_volume.at(name); }

  /// Null if the namespace has none.
  const Quota* quota_of(std::string_view ns) const;
  /// The limits of the namespace's Quota, or the defaults.
  const QuotaSpec& limits_of(std::string_view ns) const;
  /// Of all but its Events, which have a bound of their own. Only the first call passes over the namespace.
  Footprint footprint_of(std::string_view ns) const;
  /// What the namespace's placed replicas are charged.
  Resources used_in(std::string_view ns) const;
  /// What the replicas whose usage is metered hold, by namespace and then by user. No entry is empty.
  const NameMap<NameMap<Holding>>& holdings() const { return indexes_.holdings; }
  /// The priority in `terms` or the default, and no better than the namespace's Quota allows.
  std::int64_t priority_of(std::string_view ns, const SchedulingTerms& terms) const;
  std::int64_t priority_of(const Workload& workload) const { return priority_of(workload.meta.ns, workload.spec); }
  std::int64_t priority_of(const Replica& replica) const { return priority_of(replica.meta.ns, terms_of(replica)); }
  /// No replica's priority number is above this.
  std::int64_t worst_priority_in_use() const;
  /// For a replica of this revision in this share. `workload` is null for an orphan.
  const SchedulingTerms& terms_for(const Workload* workload, const RevisionView& revision,
                                   std::string_view share) const;
  const SchedulingTerms& terms_of(const Replica& replica) const {
    return terms_for(owner_of(replica), revision_of(replica), replica.spec.share);
  }
  /// The largest of its own, its batches' and its members'.
  std::int64_t floor_of(const Workload& workload) const;
  /// Oldest first.
  std::vector<const Batch*> batches_of(const Workload& workload) const;
  /// Null unless the share is a Batch of the workload.
  const Batch* batch_of(const Workload& workload, std::string_view share) const;
  /// The name of the Revision that the replicas of a share should run.
  const std::string& revision_for(const Workload& workload, std::string_view share) const;
  /// The same for the Revision that a rollout is on its way from.
  const std::string& stable_revision_for(const Workload& workload, std::string_view share) const;
  /// Null unless the workload runs a Job's replicas.
  const Job* job_of(const Workload& workload) const;
  /// The Jobs that are still waiting, and name this Job in `after`.
  const ObjectSet<Job>& jobs_after(std::string_view ns, std::string_view name) const {
    return indexes_.followers.at(qualified(ns, name));
  }
  /// The Workloads and Jobs that name it in `dependsOn`.
  const ObjectSet<Object>& awaiters_of(const Object& object) const {
    return indexes_.awaiters.at(qualified(object.meta.ns, object.title()));
  }
  const ObjectSet<Object>& members_of(const Stack& stack) const {
    return indexes_.stacked.at(qualified(stack.meta.ns, stack.meta.name));
  }
  /// The workloads that have seen a version of a Secret or a ConfigMap, or have seen that there is none.
  const ObjectSet<Workload>& readers_of(const Object& input) const {
    return indexes_.readers.at(qualified(input.meta.ns, input.title()));
  }
  /// The Workloads, Batches and Revisions whose terms have a hard `!=` affinity.
  const std::map<const Object*, const SchedulingTerms*, ByName>& anti_affine_workloads() const {
    return indexes_.anti_affine_workloads;
  }

  /// The containers from `docker run`, by name and by id.
  const ObjectSet<Replica>& containers_named(std::string_view name) const { return indexes_.container_names.at(name); }
  const NameMap<const Replica*>& container_ids() const { return indexes_.container_ids; }
  /// Of those, the ones that are idle and have never run.
  const ReplicaSet& unstarted_containers() const { return indexes_.unstarted; }
  const ClusterNetworkSpec& network_settings() const;
  /// Whether it is a Service's address, or the start of a node's subnet.
  bool has_given_out(Ipv4 address) const;
  /// How many ready replicas with an address it selects.
  std::int64_t count_endpoints(const Service& service) const;
  /// The replicas that have an address and are on the Network of this name, idle ones too.
  const ObjectSet<Replica>& plugged_into(std::string_view network) const { return indexes_.plugged.at(network); }

  bool has_kept_nodes() const { return indexes_.kept_nodes > 0; }
  /// The workloads whose count, or whose one node, follows from which nodes there are.
  const ObjectSet<Workload>& node_following_workloads() const { return indexes_.node_following; }

  /// What names `owner` among its owners, except replicas.
  const ObjectSet<Object>& dependents_of(const Object& owner) const { return indexes_.dependents.at(owner.meta.uid); }
  const ObjectSet<Workload>& workloads_with_selector(std::string_view ns) const { return indexes_.selecting.at(ns); }
  /// The Workloads, and the Jobs that have not ended, whose templates name the Volume.
  const ObjectSet<Object>& mounters_of(std::string_view ns, std::string_view volume) const {
    return indexes_.mounters.at(qualified(ns, volume));
  }
  bool uses(const Replica& replica, const Volume& volume) const;
  /// Whether a replica runs it, or the next one of its workload or of a batch might.
  bool is_in_use(const Revision& which) const;
  /// The replicas that are on it, and are not idle.
  std::vector<const Replica*> users_of(const Network& network) const;
  /// A placed replica that mounts it or sits in its identity slot, or null.
  const Replica* user_of(const Volume& volume) const;
  /// Whether it writes to its node's disk anything that its successor may get only once it has exited.
  bool holds_data(const Replica& replica) const;

 private:
  struct Indexes {
    NameMap<ReplicaGroup> groups;
    NameMap<RevisionView> revisions;
    NameMap<NodeView> nodes;
    std::set<const NodeView*, ByLoad> nodes_by_load;
    Index<Object> dependents;
    Index<Workload> selecting;
    Index<Object> mounters;
    Index<Node> nodes_by_volume;
    Index<Quota> quotas;
    NameMap<Resources> used;
    NameMap<NameMap<Holding>> holdings;
    /// Only of the namespaces whose Footprint has been asked for.
    mutable NameMap<Ledger> ledgers;
    ObjectSet<Node> unsettled_nodes;
    std::map<const Object*, const SchedulingTerms*, ByName> anti_affine_workloads;
    std::map<std::int64_t, std::int64_t> priorities;
    Index<Batch> batches;
    Index<Job> followers;
    Index<Object> awaiters;
    Index<Object> stacked;
    Index<Workload> readers;
    Index<Replica> container_names;
    NameMap<const Replica*> container_ids;
    ReplicaSet unstarted;
    Index<Replica> plugged;
    /// The ready replicas that have an address, by namespace.
    NameMap<LabelCounts> endpoints;
    /// The first address of each node's subnet.
    std::set<Ipv4> subnets;
    std::int64_t kept_nodes = 0;
    ObjectSet<Workload> node_following;
  };

  const ReplicaGroup& group(std::string_view key) const;

  /// Files an object in all its indexes, or takes it out of them.
  using Indexer = void (State::*)(const Object& object, Sign sign);
  static Indexer indexer_for(const Kind& kind);
  template <class T>
  void index_as(const Object& object, Sign sign);

  /// The indexes that scheduling joins across kinds. The first overload is for the kinds that have no part in them.
  void index_kind(const Object& /*object*/, Sign /*sign*/) {}
  void index_kind(const Batch& batch, Sign sign);
  void index_kind(const Job& job, Sign sign);
  void index_kind(const Node& node, Sign sign);
  void index_kind(const Quota& quota, Sign sign);
  void index_kind(const Replica& replica, Sign sign);
  void index_kind(const Revision& revision, Sign sign);
  void index_kind(const Workload& workload, Sign sign);

  void index_membership(const Object& object, Sign sign);
  void index_dependencies(const Object& object, const std::vector<Dependency>& dependencies, Sign sign);
  void index_footprint(const Object& object, Sign sign);
  void index_terms(const Object& object, const SchedulingTerms& terms, Sign sign);
  void index_mounts(const Object& object, const Template& pod, Sign sign);
  void index_container(const Replica& replica, Sign sign);
  void index_holding(const Replica& replica, const RevisionView& revision, Sign sign);
  template <class Change>
  void change_node(const std::string& name, Change change);

  /// One kind's objects, by `NAMESPACE/NAME`.
  struct Table {
    Indexer indexer = nullptr;
    std::vector<KindIndex*> kind_indexes;
    NameMap<ObjectPtr> in_order;
    /// Points into `in_order`, whose search among 100,000 waits for memory some thirty times.
    std::unordered_map<std::string_view, ObjectPtr*> hashed;
  };

  using Entries = std::pair<NameMap<ObjectPtr>::const_iterator, NameMap<ObjectPtr>::const_iterator>;
  Entries entries_after(const Kind& kind, std::string_view ns, std::string_view key) const;
  Table& table_of(const Kind& kind);
  void file(const Table& table, const Object& object, Sign sign);

  std::map<const Kind*, Table> objects_;
  Indexes indexes_;
  /// By `index_number`.
  std::vector<std::unique_ptr<KindIndex>> kind_indexes_;
};

}  // namespace drover
