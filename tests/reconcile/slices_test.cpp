#include "cluster/deletion.hpp"
#include "controllers/scaling/extension.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

/// How many replicas "job" has that long from now.
std::size_t left_after(Workbench& bench, Duration length) {
  bench.loop.run_for(length);
  bench.settle_all();
  return bench.replicas("job").size();
}

Result<NameMap<Time>> extend(Workbench& bench, const Object& subject, std::optional<Duration> by) {
  Transaction transaction(bench.cluster());
  TRY_LET(ends, extend_slices(transaction, subject, by));
  TRY(transaction.commit());
  return ends;
}

}  // namespace

TEST(Slices, TheClockStartsWhenTheReplicaDoes) {
  Workbench bench;
  bench.nodes(1).apply("job", "timeSlice: 1h");
  bench.loop.run_for(2h);
  bench.settle("job");

  EXPECT_EQ(left_after(bench, 59min), 1);
  EXPECT_EQ(left_after(bench, 1min), 0);
}

TEST(Slices, AtTheEndTheCountDropsWhateverTheFloor) {
  Workbench bench;
  bench.nodes(1).apply("job", "replicas: 2, floor: 2, timeSlice: 1h");
  bench.settle("job");
  ASSERT_EQ(left_after(bench, 30min), 2);
  bench.apply("job", "replicas: 3, floor: 2, timeSlice: 1h");
  bench.settle("job");

  EXPECT_EQ(left_after(bench, 30min), 1);
  EXPECT_EQ(bench.workload("job").spec.replicas, Count{1});
  EXPECT_EQ(left_after(bench, 30min), 0);
  EXPECT_THAT(bench.workload("job").status.clocks, IsEmpty());
}

TEST(Slices, AReplacementDoesNotRestartTheClock) {
  Workbench bench;
  bench.nodes(1).apply("job", "timeSlice: 1h");
  bench.settle("job");

  bench.loop.run_for(20min);
  bench.change([&](Transaction& transaction) { must(delete_object(transaction, *bench.replicas("job")[0])); });
  EXPECT_EQ(left_after(bench, 0s), 1);
  bench.loop.run_for(20min);
  bench.apply("job", "timeSlice: 1h", "image: newer");
  EXPECT_EQ(left_after(bench, 0s), 1);

  EXPECT_EQ(left_after(bench, 19min), 1);
  EXPECT_EQ(left_after(bench, 1min), 0);
}

TEST(Slices, OneThatEndsWhileItsReplicaWaitsForRoomIsOver) {
  Workbench bench;
  bench.nodes(1).apply("job", "timeSlice: 1h", "resources: {requests: {cpu: 4}}");
  bench.settle("job");
  bench.apply("urgent", "priority: 1", "resources: {requests: {cpu: 4}}");

  EXPECT_EQ(left_after(bench, 1min), 1);
  EXPECT_EQ(left_after(bench, 59min), 0);
}

TEST(Slices, TheyRunOnThroughARestart) {
  Workbench bench;
  bench.nodes(1).apply("job", "timeSlice: 1h");
  bench.settle("job");
  const Time ends = bench.replicas("job")[0]->spec.slice_ends;

  bench.loop.run_for(40min);
  bench.reopen();

  EXPECT_EQ(plan_workload(bench.state(), bench.workload("job"), bench.loop.now()).look_again, ends);
  EXPECT_EQ(left_after(bench, 19min), 1);
  EXPECT_EQ(left_after(bench, 1min), 0);
}

TEST(Slices, ExtendingGivesAWholeSliceFromNowOrSomeMore) {
  Workbench bench;
  bench.nodes(1).apply("job", "replicas: 2, timeSlice: 1h");
  EXPECT_THAT(error_of(extend(bench, bench.workload("job"), {})), HasSubstr("no time slice that is running"));
  bench.settle("job");
  bench.loop.run_for(30min);

  EXPECT_THAT(must(extend(bench, bench.workload("job"), {})), SizeIs(2));
  EXPECT_THAT(must(extend(bench, *bench.replicas("job")[0], 10min)), SizeIs(1));

  EXPECT_EQ(left_after(bench, 59min), 2);
  EXPECT_EQ(left_after(bench, 1min), 1);
  EXPECT_EQ(left_after(bench, 10min), 0);
}

TEST(Slices, ABatchEndsAndLeavesTheRest) {
  Workbench bench;
  bench.nodes(1).apply("job", "replicas: 1");
  bench.settle("job");
  const std::string first = bench.replicas("job")[0]->meta.name;
  bench.scale("items: [{filters: [app==job], number: 2, env: [TIMESLICE=1h]}]");
  bench.settle("job");
  bench.loop.run_for(30min);
  bench.scale("items: [{filters: [app==job], number: 1, env: [TIMESLICE=1h]}]");
  bench.settle("job");

  EXPECT_EQ(left_after(bench, 29min), 4);
  EXPECT_EQ(left_after(bench, 1min), 2);
  ASSERT_EQ(left_after(bench, 30min), 1);
  EXPECT_EQ(bench.replicas("job")[0]->meta.name, first);
  EXPECT_THAT(bench.state().list(Batch::info()), IsEmpty());
}

TEST(Slices, ARolloutCarriesABatchAndItsClockOver) {
  Workbench bench;
  bench.nodes(1).apply("job", "replicas: 1");
  bench.scale("items: [{filters: [app==job], number: 2, env: [TIMESLICE=1h, MODE=extra]}]");
  bench.settle("job");
  bench.loop.run_for(30min);

  bench.apply("job", "replicas: 1", "image: newer");

  EXPECT_EQ(bench.settle("job").outdated, 0);
  EXPECT_EQ(left_after(bench, 29min), 3);
  EXPECT_EQ(left_after(bench, 1min), 1);
}

TEST(Slices, OneThatIsStartedAgainIsTimedFromThenAndStoppedAtTheEnd) {
  constexpr const char* whole_node = "resources: {requests: {cpu: 4}}";
  Workbench bench;
  bench.nodes(1).apply("job", "priority: 1", whole_node);
  bench.settle("job");
  const std::string name = bench.replicas("job")[0]->meta.name;
  bench.scale("items: [{filters: [app==job], number: -1, env: [TASK_TYPE=stop]}]");
  bench.settle("job");
  bench.apply("offline", "priority: 9, stop: {wait: 10m}", whole_node);
  bench.settle("offline");

  bench.scale("items: [{filters: [app==job], number: 1, env: [TASK_TYPE=start, TIMESLICE=1h]}]");
  bench.reconcile("job");
  ASSERT_EQ(left_after(bench, 10min), 1);

  EXPECT_EQ(left_after(bench, 59min), 1);
  EXPECT_EQ(left_after(bench, 1min), 0);
  EXPECT_TRUE(bench.state().get<Replica>("default", name)->is_idle());
  EXPECT_EQ(bench.workload("offline").status.ready, 1);
}

}  // namespace drover
