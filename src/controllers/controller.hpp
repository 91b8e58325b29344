#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>

#include "cluster/cluster.hpp"
#include "scheduler/job_turns.hpp"
#include "scheduler/queue.hpp"

namespace drover {

/// The control loop. A change marks the work that it bears on, and wakes the blocked work that it could help. Each
/// round reconciles what is marked, in the order of the scheduling queue. Nothing is kept here that the state cannot
/// give again.
class Controller final : public Observer {
 public:
  explicit Controller(Cluster& cluster);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// `orphans` stands for a namespace's replicas without an owner, and for the end of its deletion. `pools` stands
  /// for the growth of all elastic workloads.
  enum class Sort : std::uint8_t { orphans, definition, job, scale_request, stack, workload, pools };

  struct Key {
    Sort sort = Sort::workload;
    std::string ns;
    std::string name;

    static Key of(Sort sort, const Object& object) { return {sort, object.meta.ns, object.meta.name}; }
    static Key of(const QueuePlace& place) {
      return {place.name.empty() ? Sort::orphans : Sort::workload, place.ns, place.name};
    }
    auto operator<=>(const Key&) const = default;
  };

  void mark(Sort sort, const std::string& ns, std::string_view name = {});
  void mark_owner(const Replica& replica);
  void mark_owning_job(const Object& object);
  void mark_work(const Object& object);
  void mark_related(const Change& change);

  void replica_changed(const Change& change, const Replica& replica);
  void workload_changed(const Change& change, const Workload& workload);
  void job_changed(const Change& change, const Job& job);
  void node_changed(const Node& node);
  void other_changed(const Change& change);

  void set_alarm(const Key& key, std::optional<Time> time);
  /// Turns what is marked, is due or has been woken into the next round.
  void begin_round(Time now);
  void join_round(const QueuePlace& place, Sort sort, bool is_offer = false);
  /// Has the blocked work that the event could help join the round.
  void wake(ClusterEvent event);
  /// Nothing once the round is over.
  std::optional<Key> next_turn();
  void take_turn(const Key& key);
  void reconcile_replicas(const Key& key);
  void advance_job(const Key& key);
  void advance_request(const Key& key);
  void advance_stack(const Key& key);
  void advance_definition(const Key& key);
  void advance_pools(const Key& key);
  /// Has the pools looked at soon, but not after every change of a busy cluster.
  void note_news_for_pools(Time now);
  Task<> run();
  Task<> expire_events();

  Cluster& cluster_;
  std::set<Key> marked_;
  /// What is left of the present round, in order. Within a priority, it comes before the Jobs that may want room.
  std::set<std::pair<QueuePlace, Sort>> round_;
  JobTurns job_turns_;
  SchedulingQueue queue_;
  /// What has happened since the round began.
  std::set<ClusterEvent> events_;
  bool replicas_changed_ = false;
  Time pools_tended_;
  /// A replica has left, or a reservation has given way, and the queue has yet to be offered the room.
  bool has_room_to_offer_ = false;
  /// The ScaleRequests and Stacks that wait for replicas.
  std::set<Key> awaiting_replicas_;
  std::map<Key, Time> alarm_of_;
  std::set<std::pair<Time, Key>> alarms_;
  Signal work_;
  Scope tasks_;
};

}  // namespace drover
