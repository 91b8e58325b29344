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

/// Runs the seeds from 1 to `last`, and counts in `seen` how often each thing of note has happened.
template <class AnyScenario>
void run_seeds(std::int64_t last, NameMap<std::int64_t>& seen) {
  log::set_level(log::Level::off);
  for (std::int64_t seed = 1; seed <= last; ++seed) {
    AnyScenario scenario(seed);
    const std::string fault = scenario.run();
    ASSERT_TRUE(fault.empty()) << "./dev simulate " << seed << ": " << fault;
    for (const auto& [what, count] : scenario.seen()) seen[what] += count;
  }
  for (const auto& [what, count] : seen) fmt::print("{:>8} {}\n", count, what);
}

}  // namespace

TEST(Simulation, InvariantsHoldThroughRandomActionsAndCrashes) {
  NameMap<std::int64_t> seen;
  ASSERT_NO_FATAL_FAILURE(run_seeds<Scenario>(runs, seen));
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
}

TEST(Simulation, DataHasOneWriterAndLosesNoRowThroughMovesAndFailovers) {
  NameMap<std::int64_t> seen;
  ASSERT_NO_FATAL_FAILURE(run_seeds<DataScenario>(runs / 2, seen));
  for (const char* what :
       {"Moved", "MoveFailed", "FailedOver", "StandbyReady", "rows lost by a failover", "changes of leader",
        "crashes while a move had its replicas stopped", "removed nodes", "returns without a server"})
    EXPECT_GE(seen[what], runs / 40) << what;
}

TEST(Simulation, SyncsUpgradesAndNoticesOutlastCrashes) {
  NameMap<std::int64_t> seen;
  ASSERT_NO_FATAL_FAILURE(run_seeds<DeliveryScenario>(runs, seen));
  for (const char* what :
       {"Synced", "SyncFailed", "CommitRolledBack", "Drifted", "upgrades begun", "upgrades taken back", "UpgradeFailed",
        "notices", "repeats told together", "changes of leader"})
    EXPECT_GE(seen[what], runs / 40) << what;
}

// Each has a case that only one run in thousands comes upon. A change to the scenario gives the seeds other stories.
TEST(Simulation, RareCasesHold) {
  log::set_level(log::Level::off);
  for (const std::uint64_t seed : {3643, 9577, 13483, 17118, 30305, 33854, 46843, 54994, 65750, 72052, 78412})
    EXPECT_EQ(Scenario(seed).run(), "") << "./dev simulate " << seed;
  EXPECT_EQ(DataScenario(10210).run(), "") << "./dev simulate 10210";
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
