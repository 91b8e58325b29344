#include "base/log.hpp"
#include "sim/data_scenario.hpp"
#include "sim/delivery_scenario.hpp"
#include "sim/scenario.hpp"
#include "support/expect.hpp"

namespace drover::sim {
namespace {

#ifdef NDEBUG
constexpr std::int64_t runs = 200;
#else
constexpr std::int64_t runs = 6;
#endif

}  // namespace

TEST(Simulation, InvariantsHoldThroughRandomActionsAndCrashes) {
  log::set_level(log::Level::off);
  NameMap<std::int64_t> seen;
  for (std::int64_t seed = 1; seed <= runs; ++seed) {
    Scenario scenario(seed);
    const std::string fault = scenario.run();
    ASSERT_TRUE(fault.empty()) << "./dev simulate " << seed << ": " << fault;
    for (const auto& [what, count] : scenario.seen()) seen[what] += count;
  }
  // A check proves nothing if what it is about never happens.
  EXPECT_GE(seen["seizures"], runs / 20 * 20);
  for (const char* what : {"seizures above a floor",
                           "spare replicas given back",
                           "reservations given up",
                           "Reserved to Starting",
                           "Running to Lost",
                           "Stopping to Stopped",
                           "Succeeded to Done",
                           "slices ended",
                           "stopped replicas started",
                           "stops after a hook",
                           "stops after a dead hook",
                           "departures from traffic",
                           "rolling rollouts",
                           "recreate rollouts",
                           "canary rollouts",
                           "blueGreen rollouts",
                           "rollbacks after a failure",
                           "failures after a rollout was complete",
                           "replacements from an old revision",
                           "questions about victims",
                           "autoscalings",
                           "jobs that succeeded",
                           "jobs that failed",
                           "seized runs",
                           "reservations at the head",
                           "loans taken back",
                           "replicas that are done",
                           "acknowledged entries",
                           "changes of leader",
                           "long freezes of an engine",
                           "seizures through a project's floor",
                           "changes while the tenant is at its limit",
                           "ready containers from docker run",
                           "ready replicas of an application",
                           "ready replicas of guest",
                           "ready replicas of ranked",
                           "ready replicas of later"})
    EXPECT_GE(seen[what], runs / 40) << what;
  for (const auto& [what, count] : seen) fmt::print("{:>8} {}\n", count, what);
}

TEST(Simulation, DataHasOneWriterAndLosesNoRowThroughMovesAndFailovers) {
  log::set_level(log::Level::off);
  NameMap<std::int64_t> seen;
  for (std::int64_t seed = 1; seed <= runs / 2; ++seed) {
    DataScenario scenario(seed);
    const std::string fault = scenario.run();
    ASSERT_TRUE(fault.empty()) << "./dev simulate " << seed << ": " << fault;
    for (const auto& [what, count] : scenario.seen()) seen[what] += count;
  }
  for (const char* what :
       {"Moved", "MoveFailed", "FailedOver", "StandbyReady", "rows lost by a failover", "changes of leader",
        "crashes while a move had its replicas stopped", "removed nodes", "returns without a server"})
    EXPECT_GE(seen[what], runs / 40) << what;
  for (const auto& [what, count] : seen) fmt::print("{:>8} {}\n", count, what);
}

TEST(Simulation, SyncsUpgradesAndNoticesOutlastCrashes) {
  log::set_level(log::Level::off);
  NameMap<std::int64_t> seen;
  for (std::int64_t seed = 1; seed <= runs; ++seed) {
    DeliveryScenario scenario(seed);
    const std::string fault = scenario.run();
    ASSERT_TRUE(fault.empty()) << "./dev simulate " << seed << ": " << fault;
    for (const auto& [what, count] : scenario.seen()) seen[what] += count;
  }
  for (const char* what :
       {"Synced", "SyncFailed", "CommitRolledBack", "Drifted", "upgrades begun", "upgrades taken back", "UpgradeFailed",
        "notices", "repeats told together", "changes of leader"})
    EXPECT_GE(seen[what], runs / 40) << what;
  for (const auto& [what, count] : seen) fmt::print("{:>8} {}\n", count, what);
}

// Each has a case that only one run in thousands comes upon. A change to the scenario gives the seeds other stories.
TEST(Simulation, RareCasesHold) {
  log::set_level(log::Level::off);
  for (const std::uint64_t seed : {3643, 9577, 13483, 17118, 30305, 33854, 46843, 54994, 65750, 72052, 78412})
    EXPECT_EQ(Scenario(seed).run(), "") << "./dev simulate " << seed;
  for (const std::uint64_t seed : {349, 768}) EXPECT_EQ(DeliveryScenario(seed).run(), "") << "./dev simulate " << seed;
}

TEST(Simulation, ARunRepeatsFromItsSeed) {
  log::set_level(log::Level::off);
  const auto fingerprint = [](std::uint64_t seed) {
    Scenario scenario(seed);
    scenario.run();
    return scenario.fingerprint();
  };
  const std::string first = fingerprint(4);
  EXPECT_TRUE(first == fingerprint(4));
  EXPECT_FALSE(first == fingerprint(2));
}

}  // namespace drover::sim
