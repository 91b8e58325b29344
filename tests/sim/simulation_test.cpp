#include "base/log.hpp"
#include "io/process.hpp"
#include "sim/scenario.hpp"
#include "support/expect.hpp"

namespace drover::sim {
namespace {

#ifdef NDEBUG
constexpr const char* usual_seeds = "1-200";
#else
constexpr const char* usual_seeds = "1-20";
#endif

}  // namespace

TEST(Simulation, InvariantsHoldThroughRandomActionsAndCrashes) {
  log::set_level(log::Level::off);
  const std::string seeds = environment_variable("DROVER_SEEDS").value_or(usual_seeds);
  const auto [first, last] = cut(seeds, '-').value_or(std::pair(seeds.c_str(), seeds.c_str()));
  NameMap<std::int64_t> seen;
  std::int64_t runs = 0;
  for (std::int64_t seed = must(parse_integer(first)); seed <= must(parse_integer(last)); ++seed, ++runs) {
    Scenario scenario(seed);
    const std::string fault = scenario.run();
    ASSERT_TRUE(fault.empty()) << "DROVER_SEEDS=" << seed << ": " << fault;
    for (const auto& [what, count] : scenario.seen()) seen[what] += count;
  }
  // A check proves nothing if what it is about never happens.
  EXPECT_GE(seen["seizures"], runs / 20 * 20);
  for (const char* what :
       {"seizures above a floor", "claims given up", "slices ended", "stopped replicas started", "stops after a hook",
        "stops after a dead hook", "departures from traffic", "rolling rollouts", "recreate rollouts",
        "canary rollouts", "blueGreen rollouts", "rollbacks after a failure", "replacements from an old revision",
        "questions about victims", "autoscalings", "jobs that succeeded", "jobs that failed", "seized runs"})
    EXPECT_GE(seen[what], runs / 40) << what;
  for (const auto& [what, count] : seen) fmt::print("{:>8} {}\n", count, what);
}

TEST(Simulation, ARunRepeatsFromItsSeed) {
  log::set_level(log::Level::off);
  const auto fingerprint = [](std::uint64_t seed) {
    Scenario scenario(seed);
    scenario.run();
    return scenario.fingerprint();
  };
  EXPECT_TRUE(fingerprint(1) == fingerprint(1));
  EXPECT_FALSE(fingerprint(1) == fingerprint(2));
}

}  // namespace drover::sim
