#include "reconcile/autoscaling.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

constexpr std::string_view on_cpu = "policies: [{target: {metric: cpu, value: 50%}}]";
constexpr std::string_view at_once = "down: {stabilization: 0s}";

Autoscaler autoscaler_with(std::string_view policies, std::string_view more = at_once) {
  Autoscaler autoscaler;
  ValidationErrors faults("Autoscaler", Source::user);
  autoscaler.read_body(yaml(fmt::format("{{spec: {{workload: web, max: 20, {}, {}}}}}", policies, more)), faults);
  must(faults.result());
  return autoscaler;
}

/// Each replica requests one core.
AutoscalerInput using_cpu(std::int64_t count, double each, std::int64_t measured) {
  const auto cores = static_cast<double>(measured);
  return {.now = Time(1h), .count = count, .readings = {{"cpu", {each * cores, cores, measured}}}};
}

Decision decide_once(const Autoscaler& autoscaler, const AutoscalerInput& evidence) {
  Answers none;
  return decide_count(autoscaler, evidence, none);
}

}  // namespace

TEST(Autoscaling, ShowsItsSums) {
  EXPECT_THAT(decide_once(autoscaler_with(on_cpu), using_cpu(4, 0.7, 4)).arithmetic,
              ElementsAre("cpu: 700m each x 4 / 500m (50% of the request) = 5.60, so 6"));
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), using_cpu(4, 0.54, 4)).count, 4);  // 8% off
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), using_cpu(4, 0.25, 4)).count, 2);
}

TEST(Autoscaling, NeitherASurgeNorAWarmUpRaisesTheCount) {
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), using_cpu(4, 0.5, 8)).count, 4);
  // Two at 0.9 need 3.6, and the two that are coming cover that.
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), using_cpu(4, 0.9, 2)).count, 4);
}

TEST(Autoscaling, MissingDataLetsItRiseAndNeverFall) {
  for (const auto& [each, count] : {std::pair(0.0, 4), std::pair(1.0, 6)}) {
    AutoscalerInput evidence = using_cpu(4, each, 3);
    evidence.readings["cpu"].missing = 1;
    EXPECT_EQ(decide_once(autoscaler_with(on_cpu), evidence).count, count);
  }
  AutoscalerInput unrequested = using_cpu(4, 0, 4);
  unrequested.readings["cpu"].requested.reset();
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), unrequested).problem,
            "cpu: a percentage needs resources.requests.cpu in the template");
}

TEST(Autoscaling, AnswersInTheUnitOfPerAndLeavesBatchesTheirShare) {
  AutoscalerInput on_three_nodes = using_cpu(2, 0.75, 6);
  on_three_nodes.units = 3;
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), on_three_nodes).count, 3);  // 9 on 3 nodes
  AutoscalerInput with_batch = using_cpu(2, 1, 5);
  with_batch.in_batches = 3;
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), with_batch).count, 7);  // 10 - 3
}

TEST(Autoscaling, KeepsItsCountWhileNoNodeIsEligible) {
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu), {.count = 4, .units = 0}).count, 4);
}

TEST(Autoscaling, StepsAddNothingThatReplicasStillLoadingWouldCover) {
  const Autoscaler autoscaler = autoscaler_with("policies: [{steps: {metric: cpu, rules: [{above: 80%, add: 2}]}}]");
  EXPECT_EQ(decide_once(autoscaler, using_cpu(3, 0.9, 3)).count, 5);
  AutoscalerInput loading = using_cpu(3, 1, 1);
  loading.readings["cpu"].missing = 2;
  EXPECT_EQ(decide_once(autoscaler, loading).count, 3);
}

TEST(Autoscaling, FallsOnlyAsFarAsEveryAnswerOfTheWindowAllows) {
  const Autoscaler autoscaler = autoscaler_with(on_cpu, "down: {stabilization: 5m}");
  Answers answers;
  const auto at = [&](Duration time, double each) {
    AutoscalerInput evidence = using_cpu(8, each, 8);
    evidence.now += time;
    return decide_count(autoscaler, evidence, answers).count;
  };
  EXPECT_EQ(at(0min, 0.125), 8);  // The count before a restart is an answer too.
  EXPECT_EQ(at(3min, 0.25), 8);
  EXPECT_EQ(at(6min, 0.125), 4);
  EXPECT_EQ(at(9min, 0.125), 2);
}

TEST(Autoscaling, ALimitCountsWhatItHasMovedAlready) {
  Autoscaler autoscaler = autoscaler_with(on_cpu, "up: {limit: 100%}");
  autoscaler.status.changes = {{Time(1h - 2min), 1, 4}, {Time(1h - 30s), 4, 6}};
  EXPECT_EQ(decide_once(autoscaler, using_cpu(6, 5, 6)).count, 8);  // twice the 4 of a minute ago
}

TEST(Autoscaling, GoesToZeroOnlyWhenTheProxySaysThatNobodyComes) {
  const Autoscaler autoscaler = autoscaler_with(on_cpu, fmt::format("min: 0, {}", at_once));
  AutoscalerInput idle = using_cpu(1, 0, 1);
  EXPECT_EQ(decide_once(autoscaler, idle).count, 1);
  idle.readings["requests"] = {.missing = 1};
  EXPECT_EQ(decide_once(autoscaler, idle).count, 1);
  idle = using_cpu(1, 0.01, 1);
  idle.readings["requests"] = {.measured = 1};
  EXPECT_EQ(decide_once(autoscaler, idle).count, 0);

  idle.readings["cpu"].sum = 0.4;
  EXPECT_EQ(decide_once(autoscaler, idle).count, 1);

  AutoscalerInput asleep{.now = Time(1h), .readings = {{"requests", {.measured = 1}}}, .has_visitors = true};
  EXPECT_EQ(decide_once(autoscaler_with(on_cpu, "min: 0, up: {stabilization: 1m}"), asleep).count, 1);
}

}  // namespace drover
