#pragma once

#include <absl/container/btree_set.h>

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "model/batch.hpp"
#include "model/needs.hpp"
#include "model/network.hpp"
#include "model/node.hpp"
#include "model/replica.hpp"
#include "model/workload.hpp"
#include "state/cohorts.hpp"

namespace drover {

/// Orders by name and never by address, so that a run repeats from its seed.
struct ByName {
  bool operator()(const Object* one, const Object* other) const;
};

template <class T>
using ObjectSet = std::set<const T*, ByName>;

/// Whether an object is entering an index or leaving it. It is the number to add to a tally.
enum class Sign : std::int8_t { out = -1, in = 1 };

template <class Set>
void set_membership(Set& set, const typename Set::value_type& member, Sign sign) {
  if (sign == Sign::in) {
    set.insert(member);
  } else {
    set.erase(member);
  }
}

/// All that counting asks of a stopping replica, so that like ones are counted at once.
struct StopKind {
  std::string revision;
  std::string share;
  StopCause cause = StopCause::other;
  bool replace = false;
  bool is_lost = false;

  auto operator<=>(const StopKind&) const = default;
};

/// When a stop next needs its reconciler.
struct StopAlarm {
  Time due;
  const Replica* replica = nullptr;

  bool operator<(const StopAlarm& other) const {
    return due != other.due ? due < other.due : ReplicasByName()(replica, other.replica);
  }
};

/// The replicas of one workload, or the orphans of one namespace, with running totals so that planning need not count.
/// "Active" ones are those that are not stopping.
struct ReplicaGroup {
  /// Those that are idle are here and nowhere else.
  ReplicaSet idle;
  ReplicaSet all;
  ReplicaSet stopping;
  std::map<StopKind, std::int64_t> stopping_by_kind;
  /// Of all stopping replicas, idle ones too, but for those that wait for their node or their hook.
  absl::btree_set<StopAlarm> stop_alarms;
  /// The active replicas, classified.
  std::map<ReplicaTraits, Cohort> cohorts;
  /// Active, with no node.
  ReplicaSet pending;
  /// Active, each started to take over from another.
  ReplicaSet successors;
  /// The same, by the name of the replica that they take over from.
  std::unordered_map<std::string, std::vector<const Replica*>> successors_by_predecessor;
  /// Active, with a container that has been restarted.
  ReplicaSet restarted;
  ReplicaSet troubled;
  ReplicaSet lost;
  /// Active, though their nodes have reported that all their containers have exited 0.
  ReplicaSet succeeded;
  /// Active, and waiting for the room that they have seized.
  ReplicaSet reserved;

  /// Those of the successors that have no traffic. Of the counts, they are only in `by_node` and `by_labels`.
  ReplicaSet standby;
  /// Counts of the active ones.
  std::unordered_map<std::string, std::int64_t> by_node;
  /// By a count in `by_node`: how many nodes have that count.
  std::map<std::int64_t, std::int64_t> nodes_by_count;
  NameMap<std::int64_t> by_revision;
  /// Without the lost ones.
  NameMap<std::int64_t> placed_unready_by_revision;
  std::map<Labels, std::int64_t> by_labels;
  std::int64_t running = 0;
  std::int64_t ready = 0;
  /// Of all.
  std::int64_t in_batches = 0;
  std::int64_t being_deleted = 0;

  bool empty() const { return all.empty() && idle.empty(); }
  std::vector<const Replica*> members() const;
  std::int64_t active() const { return std::ssize(all) - std::ssize(stopping); }
  std::int64_t serving() const { return active() - std::ssize(standby); }
  std::span<const Replica* const> successors_of(const Replica& replica) const;
  bool has_successor(const Replica& replica) const { return successors_by_predecessor.contains(replica.meta.name); }
  ReplicaTraits traits_of(const Replica& replica) const { return ReplicaTraits::of(replica, has_successor(replica)); }

  using TraitFilter = std::function<bool(const ReplicaTraits&)>;
  /// How many active replicas have such traits. It costs no pass over them.
  std::int64_t count_where(const TraitFilter& is_wanted) const;
  /// The first `most` of those by name.
  std::vector<const Replica*> first_where(const TraitFilter& is_wanted, std::int64_t most) const;
  /// True if each successor's predecessor is active in this group, and has no other successor.
  bool successors_are_paired() const { return count_where(&ReplicaTraits::has_successor) == std::ssize(successors); }

  void count(const Replica& replica, Sign sign);

 private:
  void classify(const Replica& replica, Sign sign);
  void count_successor(const Replica& successor, Sign sign);
  void count_on_node(const std::string& node, Sign sign);
};

/// The count under `key`, or 0.
template <class Map, class Key>
std::int64_t tally(const Map& counts, const Key& key) {
  const std::int64_t* found = lookup(counts, key);
  return found == nullptr ? 0 : *found;
}

template <class Map>
void add_to_tally(Map& counts, const typename Map::key_type& key, Sign sign) {
  const auto entry = counts.try_emplace(key).first;
  entry->second += static_cast<int>(sign);
  if (entry->second == 0) counts.erase(entry);
}

struct RevisionView {
  const Revision* revision = nullptr;
  Needs needs;
  /// How many replicas refer to it.
  std::int64_t users = 0;
};

/// A replica's hold on one GPU.
struct GpuHold {
  std::string id;
  const Replica* holder = nullptr;
  /// In thousandths.
  std::int64_t share = 0;
};

/// A node and what is on it. A stopping replica keeps its room.
struct NodeView {
  std::string name;
  const Node* node = nullptr;
  Resources allocatable;
  Resources used;
  std::vector<HostPort> ports;
  /// state/gpus.hpp tells what is free.
  std::vector<GpuHold> gpus;
  ReplicaSet replicas;
  ReplicaSet stopping;
  /// These hold nothing, and are not among `replicas`.
  ReplicaSet idle;
  std::int64_t idle_with_address = 0;

  std::vector<const Replica*> members() const;
  void count(const Replica& replica, const Needs& needs, Sign sign);
};

/// Fewest replicas first, then by name.
struct ByLoad {
  bool operator()(const NodeView* one, const NodeView* other) const;
};

/// Objects filed under a key.
template <class T>
class Index {
 public:
  const ObjectSet<T>& at(std::string_view key) const {
    static const ObjectSet<T> none;
    const ObjectSet<T>* found = lookup(sets_, key);
    return found == nullptr ? none : *found;
  }

  /// The first by name, or null.
  const T* first_at(std::string_view key) const {
    const ObjectSet<T>& all = at(key);
    return all.empty() ? nullptr : *all.begin();
  }

  void file(const std::string& key, const T& object, Sign sign) {
    ObjectSet<T>& set = sets_[key];
    set_membership(set, &object, sign);
    if (set.empty()) sets_.erase(key);
  }

 private:
  NameMap<ObjectSet<T>> sets_;
};

}  // namespace drover
