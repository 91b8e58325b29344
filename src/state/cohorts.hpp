#pragma once

#include <absl/container/btree_set.h>

#include <string>
#include <unordered_map>

#include "model/replica.hpp"

namespace drover {

/// Orders by name and never by address, so that a run repeats from its seed. A bare name can be looked up in a set
/// whose replicas are all of one namespace.
struct ReplicasByName {
  using is_transparent = void;

  bool operator()(const Replica* one, const Replica* other) const;
  bool operator()(const Replica* one, std::string_view name) const { return one->meta.name < name; }
  bool operator()(std::string_view name, const Replica* other) const { return name < other->meta.name; }
};

/// A B-tree keeps its members side by side, so a pass over 100,000 replicas waits for many of them from memory at
/// once, not for one after another. Any change to the set ends a pass: copy it first if the pass edits replicas.
using ReplicaSet = absl::btree_set<const Replica*, ReplicasByName>;

/// What the reconcilers ask of an active replica. Replicas with equal traits are counted and chosen from together.
struct ReplicaTraits {
  std::string revision;
  /// Kept only where it matters: for a replica of a Batch, which decides its revision, and for one without a node.
  std::string share;
  bool is_placed = false;
  bool is_assigned = false;
  bool is_lost = false;
  /// As its node reports it. A replica on standby passes its checks, but does not serve.
  bool passes_checks = false;
  bool is_standby = false;
  bool is_busy = false;
  bool is_successor = false;
  bool has_successor = false;
  /// Why a successor replaces its predecessor.
  ReplacementCause cause = ReplacementCause::update;

  static ReplicaTraits of(const Replica& replica, bool has_successor);

  bool is_ready() const { return passes_checks && !is_standby; }
  auto operator<=>(const ReplicaTraits&) const = default;
};

/// The active replicas of one owner that have the same traits.
class Cohort {
 public:
  /// A smaller cohort is cheaper to sort than to keep in order.
  static constexpr std::size_t most_unindexed = 128;

  struct NewestFirst {
    bool operator()(const Replica* one, const Replica* other) const;
  };
  /// The members on one node. Those without a node count as one more node.
  using OnNode = absl::btree_set<const Replica*, NewestFirst>;
  /// A node's place among the others: the one with most members is first, then the one with the newest.
  struct NodeEntry {
    explicit NodeEntry(const OnNode& its_members);
    bool operator<(const NodeEntry& other) const;

    const OnNode* members;
    // Copies, so that a comparison seldom has to follow a pointer.
    std::size_t count;
    const Replica* newest;
    Time newest_created;
  };

  explicit Cohort(const ReplicaTraits& traits);
  Cohort(const Cohort&) = delete;
  Cohort& operator=(const Cohort&) = delete;

  void add(const Replica& replica);
  void remove(const Replica& replica);

  const ReplicaSet& members() const { return members_; }
  std::int64_t size() const { return std::ssize(members_); }
  bool is_large() const { return members_.size() > most_unindexed; }
  /// True for a large cohort of replicas that are at rest: serving, or waiting for room. A starting replica soon
  /// leaves its cohort, so keeping it in order would cost more than it saves.
  bool is_indexed() const { return is_at_rest_ && is_large(); }
  /// The members of an indexed cohort, by node.
  const absl::btree_set<NodeEntry>& nodes() const { return fullest_first_; }

 private:
  void add_to_node(const Replica& replica);

  bool is_at_rest_;
  ReplicaSet members_;
  /// Empty until the cohort is first indexed.
  std::unordered_map<std::string, OnNode> by_node_;
  absl::btree_set<NodeEntry> fullest_first_;
};

}  // namespace drover
