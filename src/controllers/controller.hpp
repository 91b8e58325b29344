#pragma once

#include <map>
#include <set>
#include <string>

#include "cluster/cluster.hpp"

namespace drover {

/// The control loop. Changes mark the workloads that they bear on, and each marked one is reconciled. Nothing is kept
/// here that the state cannot give again.
class Controller final : public Observer {
 public:
  explicit Controller(Cluster& cluster);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// A namespace, and a workload's name, `scalerequest/NAME`, `job/NAME`, `stack/NAME`, or nothing for its orphans.
  /// With no namespace, `definition/NAME`.
  using Key = std::pair<std::string, std::string>;

  void mark_owner(const Replica& replica);
  void mark_for_node(const std::string& name);
  void mark_for_job(const Job& job);
  void mark_owning_job(const Object& object);
  void mark_work(const Object& object);
  void mark_related(const Change& change);
  void mark_due(Time now);
  void advance_stack(const Key& key, std::string_view name);
  void advance_definition(const Key& key, std::string_view name);
  void advance_job(const Key& key, std::string_view name);
  std::vector<Key> take_marked();
  void reconcile_one(const Key& key);
  void advance_request(const Key& key, std::string_view name);
  void set_alarm(const Key& key, std::optional<Time> time);
  Task<> run();
  Task<> expire_events();

  Cluster& cluster_;
  std::set<Key> marked_;
  /// Those with something in their way, which more room or a new Secret may clear.
  std::set<Key> waiting_;
  /// The ScaleRequests and Stacks that wait for replicas.
  std::set<Key> scaling_;
  bool replicas_changed_ = false;
  bool way_may_be_clear_ = false;
  bool nodes_changed_ = false;
  /// Since the marked ones were last put in order.
  bool room_was_freed_ = false;
  std::map<Key, Time> alarm_of_;
  std::set<std::pair<Time, Key>> alarms_;
  Signal work_;
  Scope tasks_;
};

}  // namespace drover
