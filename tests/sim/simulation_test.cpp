#include "base/log.hpp"
#include "io/process.hpp"
#include "sim/scenario.hpp"
#include "support/expect.hpp"

namespace drover::sim {
namespace {

#ifdef NDEBUG
constexpr const char* usual_seeds = "1-300";
#else
constexpr const char* usual_seeds = "1-20";
#endif

}  // namespace

TEST(Simulation, InvariantsHoldThroughRandomActionsAndCrashes) {
  log::set_level(log::Level::off);
  const std::string seeds = environment_variable("DROVER_SEEDS").value_or(usual_seeds);
  const auto [first, last] = cut(seeds, '-').value_or(std::pair(seeds.c_str(), seeds.c_str()));
  for (std::int64_t seed = must(parse_integer(first)); seed <= must(parse_integer(last)); ++seed) {
    const std::string fault = Scenario(seed).run();
    ASSERT_TRUE(fault.empty()) << "DROVER_SEEDS=" << seed << ": " << fault;
  }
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
