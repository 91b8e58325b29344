#include "scheduler/preempt.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

std::string cpus(std::int64_t count) { return fmt::format("resources: {{requests: {{cpu: {}}}}}", count); }

constexpr const char* a_gpu = "resources: {requests: {gpu: 1}}";

/// The workload of each victim.
Strings seized_from(const Summary& summary) {
  Strings names;
  for (const Summary::Seized& one : summary.seizures) names.push_back(one.workload);
  return names;
}

void run(Workbench& bench, std::string_view name, std::string_view spec, std::string_view container = "") {
  bench.apply(name, spec, container);
  bench.settle(name);
}

void give_two_gpus(Workbench& bench) {
  bench.report_node("n1", [](NodeStatus& status) { status.gpus = {"0", "1"}; });
}

}  // namespace

TEST(Seize, TakesWhateverIsInTheWayAndStartsOnceThatHasExited) {
  struct Case {
    const char* container;
    const char* its_rules = "";
    const char* their_rules = "";
  };
  for (const auto& [container, its_rules, their_rules] :
       {Case{"resources: {requests: {cpu: 3}}"}, Case{"resources: {requests: {memory: 5Gi}}"},
        Case{"resources: {requests: {gpu: 2}}"}, Case{"ports: [{containerPort: 1, hostPort: 80}]"},
        Case{"", "affinity: ['app!=offline']"}, Case{"", "", "affinity: ['app!=online']"}}) {
    SCOPED_TRACE(fmt::format("{}{}{}", container, its_rules, their_rules));
    Workbench bench;
    give_two_gpus(bench.nodes(1));
    run(bench, "bystander", "priority: 20");
    run(bench, "offline", fmt::format("priority: 9, placement: {{{}}}", their_rules), container);

    const Summary summary = bench.apply("online", fmt::format("priority: 1, placement: {{{}}}", its_rules), container);

    EXPECT_THAT(seized_from(summary), ElementsAre("offline"));
    EXPECT_FALSE(bench.replicas("online")[0]->is_assigned());
    bench.settle_all();
    EXPECT_EQ(bench.workload("online").status.ready, 1);
    EXPECT_THAT(bench.spread("offline"), ElementsAre(Pair("", 1)));
  }
}

TEST(Seize, TakesOnlyAsManyAsItsSlotsLetItUse) {
  Workbench bench;
  run(bench.nodes(2), "offline", "replicas: 8, priority: 9", cpus(1));

  const Summary summary = bench.apply("online", "replicas: 3, priority: 1, placement: {slots: 1}", cpus(1));

  EXPECT_THAT(summary.seizures, SizeIs(2));
  EXPECT_THAT(bench.spread("online"), ElementsAre(Pair("", 1), Pair("n1", 1), Pair("n2", 1)));
}

TEST(Seize, TakesAPlaceOnANodeThatHoldsNoMoreReplicas) {
  Workbench bench;
  bench.nodes(1).report_node(
      "n1", [](NodeStatus& status) { status.allocatable = Resources{4000, std::int64_t{8} << 30, 2}.amounts(); });
  run(bench, "offline", "replicas: 2, priority: 9");

  EXPECT_THAT(seized_from(bench.apply("online", "priority: 1")), ElementsAre("offline"));
}

TEST(Seize, NeedsAStrictlyLargerPriorityNumber) {
  Workbench bench;
  run(bench.nodes(1), "holder", "", cpus(4));
  run(bench, "least", "priority: 100");

  EXPECT_THAT(bench.apply("equal", "priority: 5", cpus(4)).seizures, IsEmpty());
  EXPECT_THAT(bench.apply("lesser", "priority: 6", cpus(4)).seizures, IsEmpty());
  EXPECT_THAT(seized_from(bench.apply("greater", "priority: 4", cpus(4))), ElementsAre("holder"));
}

TEST(Seize, UsesFreeRoomFirst) {
  Workbench bench;
  run(bench.nodes(3), "offline", "replicas: 2, priority: 9", cpus(4));

  EXPECT_THAT(bench.apply("online", "priority: 1", cpus(4)).seizures, IsEmpty());
  EXPECT_THAT(bench.apply("online", "replicas: 2, priority: 1", cpus(4)).seizures, SizeIs(1));
}

TEST(Seize, WaitsForOneThatIsStoppingAnywayRatherThanStopAnother) {
  Workbench bench;
  run(bench.nodes(2), "offline", "replicas: 2, priority: 9", cpus(4));
  const Summary down = bench.apply("offline", "replicas: 1, priority: 9", cpus(4));

  EXPECT_THAT(bench.apply("online", "priority: 1", cpus(4)).seizures, IsEmpty());
  EXPECT_THAT(bench.spread("online"), ElementsAre(Pair(down.stops.at(0).node, 1)));
}

TEST(Seize, PrefersTheLeastImportantVictimsToTheFewest) {
  Workbench bench;
  run(bench.nodes(2), "large", "priority: 7, placement: {nodes: [n1]}", cpus(4));
  run(bench, "small", "replicas: 4, priority: 9", cpus(1));

  EXPECT_THAT(seized_from(bench.apply("online", "priority: 1", cpus(4))), AllOf(SizeIs(4), Each("small")));
}

TEST(Seize, AmongEqualsTakesTheFewest) {
  Workbench bench;
  run(bench.nodes(2, 6), "large", "priority: 9, placement: {nodes: [n2]}", cpus(3));
  run(bench, "small", "replicas: 9, priority: 9", cpus(1));

  EXPECT_THAT(seized_from(bench.apply("online", "priority: 1", cpus(3))), ElementsAre("large"));
}

TEST(Seize, LeavesTheVictimItsFloorOverTheWholePlan) {
  Workbench bench;
  run(bench.nodes(3), "offline", "replicas: 3, floor: 1, priority: 9", cpus(4));

  const Summary summary = bench.apply("online", "replicas: 3, priority: 1", cpus(4));

  EXPECT_THAT(summary.seizures, SizeIs(2));  // 3 running - a floor of 1
  EXPECT_THAT(blocked_reasons_of(summary), HasSubstr("the last replica of offline (floor 1)"));
}

TEST(Seize, CountsStopsUnderWayAgainstTheFloor) {
  Workbench bench;
  run(bench.nodes(3), "offline", "replicas: 3, floor: 1, priority: 9, stop: {wait: 1m}", cpus(4));
  ASSERT_THAT(bench.apply("first", "priority: 1", cpus(4)).seizures, SizeIs(1));

  EXPECT_THAT(bench.apply("second", "replicas: 2, priority: 1", cpus(4)).seizures, SizeIs(1));
  EXPECT_EQ(bench.state().replicas_of(bench.workload("offline")).ready, 1);
}

TEST(Seize, TakesAnUnreadyReplicaWhateverTheFloor) {
  Workbench bench;
  run(bench.nodes(2), "offline", "replicas: 2, floor: 2, priority: 9", cpus(4));
  const std::string unready = bench.replicas("offline")[1]->meta.name;
  bench.report(*bench.replicas("offline")[1], {Phase::running, false});

  const Summary summary = bench.apply("online", "replicas: 2, priority: 1", cpus(4));

  ASSERT_THAT(summary.seizures, SizeIs(1));
  EXPECT_EQ(summary.seizures[0].name, unready);
}

TEST(Seize, StopsNothingUnlessTheClaimantThenFits) {
  Workbench bench;
  run(bench.nodes(1), "vital", "priority: 0", cpus(2));
  run(bench, "offline", "replicas: 2, priority: 9", cpus(1));

  const Summary summary = bench.apply("online", "priority: 1", cpus(3));

  EXPECT_THAT(summary.seizures, IsEmpty());
  EXPECT_EQ(summary.placed, 0);
}

TEST(Seize, WithAllOrNothingStopsNothingUnlessAllFit) {
  Workbench bench;
  run(bench.nodes(3), "offline", "replicas: 3, floor: 1, priority: 9", cpus(4));

  EXPECT_THAT(bench.apply("online", "replicas: 3, priority: 1, allOrNothing: true", cpus(4)).seizures, IsEmpty());
  EXPECT_THAT(bench.apply("online", "replicas: 2, priority: 1, allOrNothing: true", cpus(4)).seizures, SizeIs(2));
}

TEST(Seize, TheRoomStaysReservedWhileOtherWorkArrives) {
  Workbench bench;
  run(bench.nodes(1), "offline", "replicas: 2, priority: 9", cpus(2));
  bench.apply("online", "priority: 3", cpus(4));
  bench.report(*bench.replicas("offline")[0], {Phase::stopped});
  bench.reconcile("offline");
  bench.reopen();

  EXPECT_EQ(bench.apply("other", "priority: 3", cpus(1)).placed, 0);
  EXPECT_THAT(blocked_reasons_of(bench.reconcile("online")), HasSubstr("Room is reserved"));
  bench.settle("offline");
  EXPECT_EQ(bench.reconcile("other").placed, 0);
  EXPECT_EQ(bench.settle("online").ready, 1);
}

TEST(Seize, AMoreImportantClaimantTakesOverTheReservationAndWaitsForTheSameVictim) {
  Workbench bench;
  run(bench.nodes(1), "offline", "priority: 9", cpus(4));
  bench.apply("online", "priority: 3", cpus(4));

  EXPECT_THAT(seized_from(bench.apply("vital", "priority: 0", cpus(4))), ElementsAre("online"));
  EXPECT_FALSE(bench.replicas("vital")[0]->is_assigned());
  bench.settle_all();
  EXPECT_EQ(bench.workload("vital").status.ready, 1);
  EXPECT_EQ(bench.workload("online").status.placed, 0);
}

TEST(Seize, TriesAnotherNodeWhenTheVictimsEngineHangs) {
  Workbench bench;
  run(bench.nodes(2), "offline", "replicas: 2, priority: 9, stop: {timeout: 10s}", cpus(4));
  bench.apply("online", "priority: 1", cpus(4));

  bench.loop.run_for(10s + reservation_patience - 1s);
  bench.reconcile("online");
  EXPECT_THAT(bench.spread("online"), ElementsAre(Pair("n1", 1)));

  bench.loop.run_for(1s);
  EXPECT_THAT(bench.reconcile("online").seizures, SizeIs(1));
  EXPECT_THAT(bench.spread("online"), ElementsAre(Pair("n2", 1)));
}

TEST(Seize, TwoClaimantsOfABusyNodeGetDistinctGpus) {
  for (const bool come_together : {true, false}) {
    Workbench bench;
    give_two_gpus(bench.nodes(1));
    run(bench, "offline", "priority: 9", "resources: {requests: {gpu: 2}}");

    if (!come_together) bench.apply("online", "priority: 1", a_gpu);
    bench.apply("online", "replicas: 2, priority: 1", a_gpu);

    std::vector<Strings> given;
    for (const Replica* claimant : bench.replicas("online")) {
      given.push_back(claimant->spec.gpus);
      EXPECT_FALSE(claimant->is_assigned());
    }
    EXPECT_THAT(given, UnorderedElementsAre(Strings{"0"}, Strings{"1"}));
  }
}

TEST(Seize, TakingOverAStoppedReplicasClaimDoesNotFreeTheGpuThatItWaitedFor) {
  constexpr const char* gpu_and_all_cpus = "resources: {requests: {gpu: 1, cpu: 4}}";
  Workbench bench;
  give_two_gpus(bench.nodes(1));
  run(bench, "first", "", gpu_and_all_cpus);
  run(bench, "second", "", a_gpu);
  bench.scale("items: [{filters: ['app==*'], number: -1, env: [TASK_TYPE=stop]}]");
  bench.settle_all();
  run(bench, "offline", "priority: 9", a_gpu);
  bench.scale("items: [{filters: [app==first], number: 1, env: [TASK_TYPE=start]}]");
  ASSERT_TRUE(bench.replicas("offline")[0]->is_stopping());

  EXPECT_THAT(seized_from(bench.apply("vital", "priority: 0", gpu_and_all_cpus)), ElementsAre("first"));
  EXPECT_THAT(bench.replicas("offline")[0]->spec.gpus, ElementsAre("0"));
  EXPECT_THAT(bench.replicas("vital")[0]->spec.gpus, ElementsAre("1"));
}

TEST(Seize, ScalingDownStopsNothingForTheReplicaThatItRemoves) {
  Workbench bench;
  run(bench.nodes(1), "offline", "priority: 9", cpus(4));
  must(bench.try_apply({workload_document("online", "priority: 1", cpus(4))}));

  bench.scale("items: [{filters: [app==online], number: -1}]");

  EXPECT_THAT(bench.replicas("online"), IsEmpty());
  EXPECT_TRUE(bench.replicas("offline")[0]->is_ready());
}

TEST(Seize, ABatchHasItsWorkloadsNewPriorityAtOnce) {
  Workbench bench;
  run(bench.nodes(1), "web", "replicas: 0, priority: 9", cpus(4));
  bench.scale("items: [{filters: [app==web], number: 1, env: [MODE=extra]}]");
  bench.settle("web");
  run(bench, "least", "priority: 9");

  must(bench.try_apply({workload_document("web", "replicas: 0, priority: 0", cpus(4))}));

  EXPECT_THAT(bench.apply("online", "priority: 1", cpus(4)).seizures, IsEmpty());
}

TEST(Seize, AVictimThatReturnsComesBackWhenThereIsRoom) {
  Workbench bench;
  run(bench.nodes(2), "offline", "replicas: 2, priority: 9", cpus(4));
  bench.apply("online", "priority: 1", cpus(4));
  bench.settle_all();
  EXPECT_EQ(bench.workload("offline").status.ready, 1);

  bench.apply("online", "replicas: 0, priority: 1", cpus(4));
  bench.settle_all();
  EXPECT_EQ(bench.workload("offline").status.ready, 2);
}

TEST(Seize, AVictimThatIsForgottenComesOffTheCount) {
  Workbench bench;
  run(bench.nodes(3), "offline", "replicas: 3, priority: 9, onSeize: forget", cpus(4));
  bench.apply("online", "replicas: 2, priority: 1", cpus(4));
  bench.settle_all();

  bench.apply("online", "replicas: 0, priority: 1", cpus(4));
  bench.settle_all();
  EXPECT_EQ(bench.workload("offline").spec.replicas, Count{1});
  EXPECT_THAT(bench.replicas("offline"), SizeIs(1));
}

TEST(Seize, EachSideGetsAnEventThatNamesTheOther) {
  Workbench bench;
  run(bench.nodes(1), "offline", "priority: 9", cpus(4));
  const std::string victim = bench.replicas("offline")[0]->meta.name;

  bench.apply("online", "priority: 1", cpus(4));

  EXPECT_THAT(bench.events("online", "Seize"), ElementsAre("seize " + victim + " on n1 from offline"));
  EXPECT_THAT(bench.events("offline", "Seized"), ElementsAre("online has seized " + victim + " on n1"));
}

TEST(Seize, ABatchSeizesAndIsSeizedAtItsOwnPriority) {
  Workbench bench;
  run(bench.nodes(2), "offline", "priority: 7", cpus(4));
  run(bench, "web", "priority: 9", cpus(4));

  bench.scale("items: [{filters: [app==web], number: 1, env: [PRIORITY=1]}]");
  bench.settle_all();

  // offline, put out by the batch, in turn puts out the replica that web had before.
  EXPECT_THAT(bench.events("offline", "Seized"), SizeIs(1));
  EXPECT_THAT(bench.events("web", "Seized"), SizeIs(1));
  for (const Replica* replica : bench.replicas("web")) EXPECT_EQ(replica->is_ready(), !replica->batch().empty());
}

}  // namespace drover
