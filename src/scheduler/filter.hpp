#pragma once

#include <compare>

#include "state/architectures.hpp"
#include "state/docker_needs.hpp"
#include "state/state.hpp"

namespace drover {

/// The first rule that keeps a replica off a node.
struct FilterFailure {
  enum class Rule : std::uint8_t {
    kept,
    not_named,
    not_in_groups,
    constraint,
    architecture,
    no_docker,
    other_gpus,
    not_ready,
    not_active,
    no_network,
    old_agent,
    no_policies,
    unchecked_network,
    stale_volume,
    stale_engine_volume,
    slots,
    has_one,
    affinity,
    anti_affinity,
    full,
    no_address,
    lacks,
    gpus_taken,
    port_taken,
    floor,
    reserved
  };

  Rule rule;
  /// The constraint, the resource or the like.
  std::string_view detail;
  std::int64_t number = 0;

  auto operator<=>(const FilterFailure&) const = default;
};

/// Checks whether replicas of one group fit on nodes, counting the room that it has reserved.
class NodeFilter {
 public:
  using Gone = std::vector<const Replica*>;

  /// `workload` is null for orphans.
  NodeFilter(const State& state, const ReplicaGroup& group, const Workload* workload);

  /// Call it before checking replicas of this revision. `idle` is one that is to start again, with the GPUs that it
  /// had.
  void consider(const RevisionView& revision, const SchedulingTerms& terms, const Replica* idle = nullptr);
  /// The rules that no replica's leaving can satisfy.
  std::optional<FilterFailure> check_node(const Node& node) const;

  /// As if the replicas `gone` had left. `succeeds` is one that stays for now, and that the new one is to replace.
  std::optional<FilterFailure> check(const NodeView& node, const Gone& gone = {},
                                     const Replica* succeeds = nullptr) const;
  /// For `count` at once, in place of those that the group has there.
  std::optional<FilterFailure> check_all(const NodeView& node, std::int64_t count) const;

  std::int64_t unmet_preferences(const NodeView& node, const Gone& gone = {}) const;

  /// Equal for two owners without placed replicas if the same nodes would pass for both, given equal requests of
  /// resources. Whatever a check reads of the revision or of the workload must go into it.
  std::string fingerprint() const;

  void reserve(const NodeView& node);
  const Resources& reserved_on(const NodeView& node) const;
  /// What the Quota would be charged for all that it has reserved.
  const Resources& reserved_in_all() const { return reserved_in_all_; }
  std::int64_t free_on(const NodeView& node, std::string_view resource, const Gone& gone = {}) const;

  const Placement& placement() const { return *placement_; }
  const std::string& ns() const { return revision_->revision->meta.ns; }
  const Needs& needs() const { return revision_->needs; }

 private:
  struct ReservedRoom {
    Resources used;
    std::vector<HostPort> ports;
    std::vector<const Needs*> gpu_needs;
  };

  const Object* anti_affinity_on(const NodeView& node, const Gone& gone) const;
  bool has_its_gpus(const NodeView& node, const Gone& gone) const;
  std::optional<FilterFailure> check_neighbours(const NodeView& node, const Gone& gone, const Replica* succeeds) const;
  std::optional<FilterFailure> check_room(const NodeView& node, const Gone& gone) const;
  bool holds(const Rule& affinity, const NodeView& node, const Gone& gone) const;
  /// The group's replicas there, those stopping included.
  std::int64_t count_on(const NodeView& node, const ReplicaGroup& group, const Gone& gone) const;
  Neighbour newcomer() const;

  const State& state_;
  const ReplicaGroup& group_;
  const Workload* workload_;
  const Placement* placement_;
  const Replica* idle_ = nullptr;
  const RevisionView* revision_ = nullptr;
  ImageFit images_;
  std::vector<DockerNeed> docker_needs_;
  /// A NetworkPolicy that selects this revision's replicas, or null.
  const Object* policy_ = nullptr;
  /// The other workloads whose affinity keeps this revision away.
  std::vector<const Workload*> anti_affine_workloads_;
  /// The same for the terms that only some of a workload's replicas have.
  std::set<const SchedulingTerms*> anti_affine_terms_;
  std::unordered_map<const NodeView*, ReservedRoom> reserved_;
  /// To the Quota, for one replica of this revision.
  Resources charge_;
  Resources reserved_in_all_;
};

}  // namespace drover
