// A workload of more replicas than one step takes: each turn stays within its budget, and the end is the same.

#include "plan/victims.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

constexpr std::int64_t step_and_a_half = largest_step * 3 / 2;

/// Reconciles "web" once, as the control loop does.
Summary one_turn(Workbench& bench) {
  Summary summary;
  bench.change(
      [&](Transaction& transaction) { summary = reconcile(transaction, "default", "web", largest_step).summary; });
  return summary;
}

std::int64_t count_with_slices(const Workbench& bench) {
  return std::ranges::count_if(bench.replicas("web"),
                               [](const Replica* replica) { return replica->spec.slice_ends != Time(); });
}

}  // namespace

TEST(LargeSteps, RecreateStopsAllInStepsBeforeAnyNewOneStarts) {
  const std::string spec = fmt::format("replicas: {}, rollout: {{strategy: recreate}}", step_and_a_half);
  Workbench bench;
  bench.nodes(3).apply("web", spec);
  bench.settle("web");
  must(bench.try_apply({workload_document("web", spec, "image: newer")}));

  EXPECT_THAT(one_turn(bench).stops, SizeIs(largest_step));
  bench.nodes_comply();
  while (bench.state().replicas_of(bench.workload("web")).ready > 0) EXPECT_THAT(one_turn(bench).starts, IsEmpty());

  bench.settle("web");
  EXPECT_EQ(bench.workload("web").status.updated, step_and_a_half);
  EXPECT_EQ(bench.workload("web").status.ready, step_and_a_half);
}

TEST(LargeSteps, TimeSlicesBeginAndEndInSteps) {
  Workbench bench;
  bench.nodes(3).apply("web", fmt::format("replicas: {}, timeSlice: 1h", step_and_a_half));
  bench.nodes_comply();

  one_turn(bench);
  EXPECT_EQ(count_with_slices(bench), largest_step);
  bench.settle("web");
  EXPECT_EQ(count_with_slices(bench), step_and_a_half);

  // One more has yet to start, so it has no clock.
  bench.apply("web", fmt::format("replicas: {}, timeSlice: 1h", step_and_a_half + 1));
  const std::vector<const Replica*> all = bench.replicas("web");
  const std::string latecomer = (*std::ranges::find(all, false, &Replica::is_ready))->meta.name;
  bench.loop.run_for(1h);
  EXPECT_THAT(one_turn(bench).stops, SizeIs(largest_step));
  bench.settle("web");
  ASSERT_THAT(bench.replicas("web"), SizeIs(1));
  EXPECT_EQ(bench.replicas("web")[0]->meta.name, latecomer);
  EXPECT_EQ(bench.workload("web").spec.replicas, Count{1});
}

TEST(LargeSteps, SuccessorsThatArePlacedTogetherAreSpread) {
  Workbench bench;
  bench.nodes(4).apply("web", "replicas: 8, rollout: {surge: 100%}");
  bench.settle("web");

  const Summary summary = bench.apply("web", "replicas: 8, rollout: {surge: 100%}", "image: newer");

  EXPECT_THAT(summary.starts, ElementsAre(Pair("n1", 2), Pair("n2", 2), Pair("n3", 2), Pair("n4", 2)));
}

TEST(LargeSteps, TheFirstFewVictimsAreTheHeadOfTheWholeOrder) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 30");
  bench.settle("web");
  bench.loop.run_for(1s);
  bench.nodes(3).apply("web", "replicas: 50");
  const std::vector<const Replica*> all = in_victim_order(bench.state(), bench.workload("web"));

  EXPECT_THAT(in_victim_order(bench.state(), bench.workload("web"), {.most = 25}),
              testing::ElementsAreArray(all.begin(), all.begin() + 25));
}

TEST(LargeSteps, EachStepOfARolloutStoresTheSameWhateverTheCount) {
  const auto changes_of_ten_steps = [](int count) {
    const std::string spec = fmt::format("replicas: {}", count);
    Workbench bench;
    bench.nodes(3).apply("web", spec);
    bench.settle("web");
    bench.apply("web", spec, "image: newer");
    const std::int64_t before = bench.cluster().revision();
    for (int step = 0; step < 10; ++step) {
      bench.nodes_comply();
      bench.reconcile("web");
    }
    EXPECT_EQ(bench.workload("web").status.updated, 6);  // five replaced, and the sixth is starting
    return bench.cluster().revision() - before;
  };

  EXPECT_EQ(changes_of_ten_steps(300), changes_of_ten_steps(30));
}

}  // namespace drover
