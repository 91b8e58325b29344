#pragma once

#include "sim/simulated_disk.hpp"
#include "sim/world.hpp"

namespace drover::sim {

/// One run about data: volumes are moved, kept on standby and failed over, while servers, agents and hosts die and
/// nodes are removed. Each running container adds a row to its volumes every second.
///
/// At every instant a volume has one writer in the whole cluster, and that writer has every row ever written to it.
/// Only a failover may lose rows, and then none from before the time that its standby copy was said to be from.
class DataScenario final : Observer, World::Witness {
 public:
  explicit DataScenario(std::uint64_t seed);

  /// What went wrong, with the actions that led there. Empty if nothing did.
  std::string run();
  const NameMap<std::int64_t>& seen() const { return seen_; }

 private:
  void changed(const Change& change) override;
  void reloaded() override {}
  void creating(const json::object& /*labels*/) override {}
  void stopping(const json::object& /*labels*/) override {}
  void hook_tried(std::string_view /*action*/, const std::string& /*replica*/) override {}
  void hook_took(std::string_view /*action*/, const std::string& /*replica*/) override {}

  void apply_workloads();
  void act();
  void act_on_volume();
  void crash_something(World::Machine& machine);
  void lose_host(World::Machine& machine);
  void send(std::string method, std::string path, Pairs query = {}, std::string_view body = "");
  Task<> keep_writing();
  void check();
  void check_rows(const std::string& volume, const Rows& rows);
  void pass(Duration length);
  void expect_calm_to_mend_all();
  void require(bool holds, std::string_view what, std::string_view subject);
  void note(std::string_view action);

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[world_.random.below(choices.size())];
  }

  /// Before the world, whose agents use them to their end.
  std::deque<SimulatedDisk> disks_;
  World world_;
  /// By the engine's name of the volume: all its rows, and after a failover, the uptime before which none may be lost.
  NameMap<std::vector<std::int64_t>> truth_;
  NameMap<std::int64_t> may_lose_from_;
  /// The hosts that are off, and stay so until their time is over.
  NameMap<Duration> off_until_;
  NameMap<std::int64_t> seen_;
  std::string story_;
  std::string failure_;
  Scope writers_;
};

}  // namespace drover::sim
