#pragma once

#include "sim/plot.hpp"
#include "sim/simulated_disk.hpp"

namespace drover::sim {

/// One run about data: volumes are moved, kept on standby and failed over, while servers, agents and hosts die and
/// nodes are removed. Each running container adds a row to its volumes every second.
///
/// At every instant a volume has one writer in the whole cluster, and that writer has every row ever written to it.
/// Only a failover may lose rows, and then none from before the time that its standby copy was said to be from.
class DataScenario final : public Plot {
 public:
  explicit DataScenario(std::uint64_t seed);

  /// What went wrong, with the actions that led there. Empty if nothing did.
  std::string run();

 private:
  void changed(const Change& change) override;
  World& world() override { return world_; }
  void check() override;

  void apply_workloads();
  void act();
  void act_on_volume();
  void crash_something(World::Machine& machine);
  void lose_host(World::Machine& machine);
  Task<> keep_writing();
  void check_rows(const std::string& volume, const Rows& rows);
  void expect_calm_to_mend_all();

  /// Before the world, whose agents use them to their end.
  std::deque<SimulatedDisk> disks_;
  World world_;
  /// By the engine's name of the volume: all its rows, and after a failover, the uptime before which none may be lost.
  NameMap<std::vector<std::int64_t>> truth_;
  NameMap<std::int64_t> may_lose_from_;
  /// The hosts that are off, and stay so until their time is over.
  NameMap<Duration> off_until_;
  /// By disk, as of the last check.
  std::vector<std::pair<std::int64_t, std::size_t>> checked_;
  Scope writers_;
};

}  // namespace drover::sim
