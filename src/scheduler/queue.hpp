#pragma once

#include <array>
#include <compare>
#include <map>
#include <set>
#include <span>

#include "plan/blocked_reason.hpp"
#include "state/state.hpp"

namespace drover {

/// Where an owner of replicas stands in the order in which room is offered: by priority, and among one user's Jobs by
/// age. `JobTurns` orders the users.
/// A place is worked out from the state, and never stored.
struct QueuePlace {
  std::int64_t priority = usual_priority;
  Time since;
  std::string ns;
  /// The workload's name. Empty for the namespace's orphans.
  std::string name;

  static QueuePlace of(const State& state, const std::string& ns, const std::string& name);
  auto operator<=>(const QueuePlace&) const = default;
};

/// A change elsewhere in the cluster that may help a blocked owner.
enum class ClusterEvent : std::uint8_t {
  /// A replica has let go of its room, is about to, or may now be seized.
  room_freed,
  /// A replica was placed or relabelled, and may be the neighbour that an affinity asks for.
  neighbour_arrived,
  /// A volume, a Secret, another workload's spec or the like has changed.
  object_changed,
  node_changed,
  /// A Quota, a NetworkPolicy or an anti-affinity has changed, so requests that were alike may now differ.
  rules_changed,
};

/// The cluster's blocked owners, indexed by the events that could help them. It holds nothing that reconciling every
/// workload would not give again.
///
/// Jobs that wait for nothing but room stand in lines, one for each user and set of placement rules. An event wakes
/// only the first of a line. If that one gets room the next is woken, and if it is refused, so would be all under the
/// same rules that are no smaller. So a freed slot costs the same with 10,000 Jobs waiting as with two.
class SchedulingQueue {
 public:
  using Woken = std::vector<QueuePlace>;

  /// Files an owner by what its last plan found in its way, or takes it out if nothing was. Gives those whose turn has
  /// come by that. Call it for every owner that was woken, even if the owner is gone.
  Woken record(const State& state, const std::string& ns, const std::string& name,
               std::span<const BlockedReason> blocked_reasons);
  /// Gives the owners to reconcile first. They stay in the queue until they are recorded again.
  Woken wake(ClusterEvent event);
  /// For a woken owner whose refusal follows from another's since then: gives those whose turn comes in its place, and
  /// it need not be recorded. Nothing if it is to have its turn.
  std::optional<Woken> pass_over(const QueuePlace& place);

  bool empty() const { return entries_.empty(); }
  void clear() { *this = {}; }

 private:
  using Owner = std::pair<std::string, std::string>;

  /// What one replica takes of a node and of its namespace's Quota, and for how long.
  struct Size {
    Resources requests;
    Resources charge;
    Duration time = Duration::max();

    bool covers(const Size& other) const;
    bool operator<(const Size& other) const;
  };

  /// The sizes that were refused since the last event, each with the priority at which it was.
  struct Refusals {
    std::vector<std::pair<std::int64_t, Size>> sizes;

    bool rule_out(const QueuePlace& place, const Size& size) const;
  };

  /// One user's Jobs whose requests differ in nothing but size and priority.
  struct Line {
    /// The key of its Refusals, which it shares with other users' lines.
    std::string rules;
    std::map<Size, std::set<QueuePlace>> by_size;
    /// The first of each size.
    std::map<QueuePlace, Size> heads;
    bool wants_neighbour = false;
    /// While room is being offered down the line: whose turn it is.
    std::optional<QueuePlace> offered;
    /// After a change of nodes: if a refusal has new words, all in the line are woken, so that their statuses follow.
    bool checks_words = false;

    void add(const Size& size, const QueuePlace& place);
    void remove(const Size& size, const QueuePlace& place);
    void offer_to_next(const Refusals* refusals, Woken& woken);
  };

  struct Entry {
    QueuePlace place;
    /// The key of its Line. Empty for an owner that is woken by itself.
    std::string line;
    Size size;
    std::string words;
  };

  void file(const State& state, const Owner& owner, std::span<const BlockedReason> blocked_reasons);
  void unfile(const Owner& owner, const Entry& entry);

  std::map<Owner, Entry> entries_;
  NameMap<Line> lines_;
  NameMap<Refusals> refusals_;
  /// By ClusterEvent: those in no line that the event wakes.
  std::array<std::set<Owner>, 5> woken_by_;
};

}  // namespace drover
