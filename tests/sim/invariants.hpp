#pragma once

#include "sim/world.hpp"

namespace drover::sim {

/// What must hold at every instant, whatever is done to the world. It works each thing out afresh from the objects,
/// the store and the engines, and trusts none of the indexes that the planner uses.
class Invariants final : public Observer, public World::Witness {
 public:
  void watch(const World& world) { world_ = &world; }
  /// Call it after each step.
  void check();
  /// The engines run just what the server has placed. This holds only once things have settled.
  void check_settled();
  /// A node that is fenced may have made data of which it never told.
  void allow_unknown_data() { allows_unknown_data_ = true; }
  /// The server has said that it took this entry of the ledger, a ConfigMap whose entries only rise.
  void acknowledged(std::int64_t entry);
  /// Since this was last asked about it.
  bool was_rolled_back(const std::string& workload) { return rolled_back_.erase(workload) > 0; }
  /// The first thing that was found wrong, or nothing.
  const std::string& violation() const { return violation_; }
  void note(const std::string& what) { ++seen_[what]; }
  /// How often each thing that the checks are about has happened.
  const NameMap<std::int64_t>& seen() const { return seen_; }

  std::function<void(const Change&)> on_change;

  void changed(const Change& change) override;
  void edited(const Object* before, const Object* after) override;
  void reloaded() override { server_steady_since_ = world_->loop.uptime(); }
  void creating(const json::object& labels) override;
  void stopping(const json::object& labels) override;
  void hook_tried(std::string_view action, const std::string& replica) override;
  void hook_took(std::string_view action, const std::string& replica) override;

 private:
  using Objects = std::vector<ObjectPtr>;

  /// What is owed to a replica before SIGTERM.
  struct Notice {
    bool is_hook_due = false;
    Duration wait{};
    /// When the stop began, and when the hook took the latest PRE_STOP, if it did.
    Time began;
    Time taken;
  };

  void require(bool holds, std::string_view what, std::string_view subject);
  void check_room(const State& state, const Objects& all);
  void note_ready(const Workload& owner, const Replica& replica);
  void check_data();
  void check_ledger();
  void check_frozen_engines();
  void check_what_runs();
  void check_arrival(const State& state, const Workload& owner, const Replica& replica);
  void check_floor(const State& state, const Workload& owner, const Replica& stopped);

  // In lifecycle.cpp, with `edited`. `after` is null for a replica that is erased.
  void check_stop_step(const Replica& before, const Replica* after);

  // These are in giving_way.cpp.
  void follow_reservation(const State& state, const Replica* before, const Replica& after);
  void follow_stop(const State& state, const Replica& before, const Replica& after);
  /// Whether the victim was a spare replica of a pool, which gives way whatever the priorities are.
  bool check_giving_back(const State& state, const Replica& victim, const Replica& claimant);
  void check_seizure(const State& state, const Replica& victim, std::string_view claimant);
  void check_notice(const std::string& replica);
  void check_reservations(const State& state, const Objects& all);
  void check_load(const World::Machine& machine);
  void check_fit(const Strings& replicas, const std::string& node, std::string_view what);

  /// In batch_queue.cpp. False unless the claimant's namespace has a guarantee that the victim could be borrowing.
  bool check_loan(const State& state, const Replica& victim, const Replica& claimant);

  // These are in hostile_tenant.cpp.
  void check_tenant(const State& state);
  void check_tenants_stop(const State& state, const Replica& replica);

  // These are in rollouts.cpp.
  void follow_rollout(const Workload& before, const Workload& after);
  void check_new_replica(const State& state, const Workload& owner, const Replica& replica);
  void check_company(const State& state, const Workload& owner, const Replica& arrived);
  void follow_job(const Job& before, const Job& after);
  void follow_run(const Replica& before, const Replica& after);

  // These are in traffic.cpp.
  void check_addresses(const State& state, const Objects& all);
  void check_directory(const State& state, const World::Machine& machine);
  void follow_departure(const Replica& before, const Replica& after);

  const World* world_ = nullptr;
  std::string violation_;
  bool allows_unknown_data_ = false;
  /// The uptime since which the server has run without reading its state anew.
  Duration server_steady_since_{};
  /// By node: the start of the last freeze that was long enough to be checked.
  NameMap<Duration> checked_freezes_;
  std::int64_t checked_revision_ = 0;
  std::int64_t checked_commits_ = 0;
  std::int64_t checked_happenings_ = 0;
  std::int64_t acknowledged_ = 0;
  std::set<std::string> doomed_volumes_;
  std::set<std::string> rolled_back_;
  NameMap<std::string> volume_homes_;
  NameMap<std::int64_t> seen_;
  /// All by the replica's name.
  NameMap<Needs> needs_;
  NameMap<Strings> awaited_;
  NameMap<Notice> notices_;
};

}  // namespace drover::sim
