#pragma once

#include "sim/world.hpp"

namespace drover::sim {

/// What must hold at every instant, whatever is done to the world. It works each thing out afresh from the objects,
/// the store and the engines, and trusts none of the indexes that the planner uses.
class Invariants final : public Observer, public FaultyEngine::Witness {
 public:
  void watch(const World& world) { world_ = &world; }
  /// Call it after each step.
  void check();
  /// The engines run just what the server has placed. This holds only once things have settled.
  void check_settled();
  /// A node that is fenced may have made data of which it never told.
  void allow_unknown_data() { allows_unknown_data_ = true; }
  /// The first thing that was found wrong, or nothing.
  const std::string& violation() const { return violation_; }

  void changed(const Change& change) override;
  void reloaded() override {}
  void creating(const json::object& labels) override;
  void stopping(const json::object& labels) override;

 private:
  void require(bool holds, std::string_view what, std::string_view subject);
  void check_room(const State& state);
  void check_data();
  void check_what_runs();
  void check_arrival(const State& state, const Workload& owner, const Replica& replica);

  const World* world_ = nullptr;
  std::string violation_;
  bool allows_unknown_data_ = false;
  std::int64_t checked_revision_ = 0;
  std::int64_t checked_commits_ = 0;
  std::int64_t checked_happenings_ = 0;
  std::set<std::string> ever_stored_;
  NameMap<std::string> volume_homes_;
};

}  // namespace drover::sim
