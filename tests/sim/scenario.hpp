#pragma once

#include "sim/invariants.hpp"

namespace drover::sim {

/// One run: random actions and faults, then calm, in which everything must come right, then deletion of it all.
class Scenario {
 public:
  explicit Scenario(std::uint64_t seed);

  /// Puts each change of a workload or a replica into the story too.
  void trace();
  /// What went wrong, with the actions that led there. Empty if nothing did.
  std::string run();
  /// All that was stored, to compare two runs by.
  std::string fingerprint() const;
  const NameMap<std::int64_t>& seen() const { return invariants_.seen(); }

 private:
  void act();
  void lose_server(Duration length);
  void act_on_node(World::Machine& machine);
  void freeze_engine(World::Machine& machine);
  void patch_node(const World::Machine& machine, std::string_view spec);
  void apply_random(const std::string& name);
  void apply_rival(const std::string& name);
  std::string random_terms();
  std::string random_scale_item();
  void scale();
  void change_service();
  // These are in rollout_actions.cpp.
  void act_on_rollouts();
  std::string random_rollout();
  void submit_job();
  void post(const std::string& path, const std::string& document);
  void end_rollout_actions();

  // These are in client_actions.cpp.
  void act_as_other_client();
  void write_ledger();
  void use_docker();
  void act_as_guest();
  void act_on_stack();
  void act_on_application();
  void apply_documents(std::string_view documents, std::string_view rest = "");
  void remove(const Kind& kind, std::string_view ns, std::string_view name, Pairs query = {});
  /// Empty if there is none.
  std::string any_replica();
  void end_client_actions();

  // These are in hostile_tenant.cpp.
  void admit_tenant(std::string_view max_stop_time);
  void apply_as_tenant(const std::string& name, const std::string& spec, std::int64_t cpu);
  void act_as_tenant();
  void expel_tenant();
  /// On an empty cluster, the tenant takes every node, and must not keep an admin's work off any.
  void expect_tenant_to_give_way();

  // These are in batch_queue.cpp.
  void open_namespace(std::string_view ns, std::string_view quota);
  void queue_job(std::string_view ns, std::string_view suffix, std::int64_t cpu, std::string_view image,
                 std::string_view spec);
  void feed_flood(bool has_limits, std::int64_t& made);
  void close_namespaces();
  /// On an empty cluster, small Jobs arrive without end, and a Job that needs whole nodes must still start.
  void expect_nothing_to_starve();
  /// On an empty cluster, one namespace borrows every node, and another must get its guarantee back.
  void expect_guarantee_to_return();

  // These are in pools.cpp.
  std::string random_pool();
  /// On an empty cluster, two pools must share all the room, stay at rest, and give way to the least of work.
  void expect_pools_to_share_and_give_way();

  void apply(json::object document);
  void act_on_replica(const std::string& method, std::string_view body);
  void pass(Duration length);
  void heal();
  void expect_calm_to_mend_all();
  void expect(bool holds, std::string_view what);
  void note(std::string_view action);

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[world_.random.below(choices.size())];
  }

  Invariants invariants_;
  World world_;
  /// The run has more fights over room, and so fewer faults.
  bool is_contested_;
  /// The run has many rollouts, of every strategy, and autoscalers and jobs.
  bool has_rollouts_;
  /// The run also has `docker run`, Secrets, Stacks, OAM and a second namespace.
  bool is_varied_;
  /// Workloads are not restarted, and many of them exit by themselves.
  bool has_one_shots_;
  /// Engines also freeze, for a moment or for long enough that their nodes are lost.
  bool has_freezes_;
  /// A project token tries to take and hold all that it can.
  bool has_tenant_;
  /// The run ends with a flood of Jobs, or else with a loan.
  bool has_flood_;
  bool has_loan_;
  /// Followers take over, where otherwise the one server restarts.
  bool has_followers_;
  /// Some workloads are elastic, some have a victims' hook that is asked before a seize, and the run ends with two
  /// pools.
  bool has_pools_;
  std::int64_t ledger_ = 0;
  /// By workload: the last spec that was acknowledged, while no later write is in doubt.
  NameMap<json::value> promised_;
  NameMap<std::int64_t> writes_;
  std::int64_t scale_requests_ = 0;
  bool has_stopped_ = false;
  std::string story_;
  std::string failure_;
};

}  // namespace drover::sim
