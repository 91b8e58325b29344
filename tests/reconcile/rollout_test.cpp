#include "support/workbench.hpp"

namespace drover {
namespace {

/// How many replicas there are, and how many are ready, at each step of an update to the image v2.
Strings steps_of_update(Workbench& bench, std::string_view spec, std::string_view container = "",
                        std::string_view volumes = "") {
  bench.apply("web", spec, container, volumes);
  bench.settle("web");
  Strings steps;
  bench.apply("web", spec, fmt::format("image: v2, {}", container), volumes);
  while (bench.workload("web").status.holds("Ready") == nullptr && steps.size() < 12) {
    steps.push_back(fmt::format("{}/{}", bench.workload("web").status.ready, bench.replicas("web").size()));
    bench.nodes_comply();
    bench.reconcile("web");
  }
  return steps;
}

}  // namespace

TEST(Rollout, StartsEachSuccessorFirst) {
  Workbench bench;
  EXPECT_THAT(steps_of_update(bench.nodes(2), "replicas: 2, floor: 2"), ElementsAre("2/3", "2/3", "2/3", "2/3"));
}

TEST(Rollout, AFloorAboveTheCountDoesNotKeepBothSidesOfAHandover) {
  Workbench bench;
  EXPECT_THAT(steps_of_update(bench.nodes(1), "replicas: 1, floor: 2"), ElementsAre("1/2", "1/2"));
}

TEST(Rollout, StopsFirstUnderAtMostAndKeepsACountThatOnlyBoundsSet) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 2");
  EXPECT_THAT(steps_of_update(bench, "atLeast: 1, atMost: 2"), ElementsAre("1/2", "1/2", "1/2", "1/2"));
  EXPECT_THAT(bench.replicas("web"), SizeIs(2));
}

TEST(Rollout, TwoReplicasThatFillTwoNodesComplete) {
  Workbench bench;
  EXPECT_THAT(steps_of_update(bench.nodes(2), "replicas: 2", "resources: {requests: {cpu: 4}}"), SizeIs(4));
}

TEST(Rollout, AWriterIsStoppedFirstAndItsSuccessorStaysOnItsNode) {
  Workbench bench;
  EXPECT_THAT(steps_of_update(bench.nodes(3), "", "volumeMounts: [{name: d, mountPath: /d}]",
                              "{name: d, hostPath: {path: /d}}"),
              ElementsAre("0/1", "0/1"));
  EXPECT_THAT(bench.spread("web"), ElementsAre(Pair("n1", 1)));
}

TEST(Rollout, IsRefusedOrHeldWithTheReasonWhenItWouldBreakTheFloor) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 2, atMost: 2, floor: 2");
  bench.settle("web");
  EXPECT_THAT(error_of(bench.try_apply({workload_document("web", "replicas: 2, atMost: 2, floor: 2", "image: v2")})),
              HasSubstr("could never go ahead: atMost allows no extra replica"));

  // Another node would let this one go ahead.
  EXPECT_THAT(steps_of_update(bench, "per: node, atMost: 1, floor: 2"), Each("2/2"));
  EXPECT_EQ(
      blocked_reasons_of(bench.reconcile("web")),
      "The update is held: atMost allows no extra replica, and stopping a replica would go below the floor of 2.");
}

TEST(Rollout, StopsNothingForASuccessorThatCouldNeverStart) {
  Workbench bench;
  bench.nodes(1).apply("web");
  bench.settle("web");

  EXPECT_EQ(blocked_reasons_of(bench.apply("web", "", "resources: {requests: {cpu: 5}}")),
            "The update is held: 1 node has less than 5 CPU free.");
  EXPECT_EQ(blocked_reasons_of(bench.apply("web", "", "envFrom: [{secretRef: {name: s}}]")),
            R"(The update is held: the Secret "s" does not exist.)");
  EXPECT_EQ(bench.workload("web").status.ready, 1);
}

TEST(Rollout, GoesNoFurtherThanASuccessorThatIsNotReady) {
  Workbench bench;
  bench.nodes(1).apply("web", "replicas: 3, atMost: 3");
  bench.settle("web");
  bench.apply("web", "replicas: 3, atMost: 3", "image: bad");
  bench.nodes_comply();

  EXPECT_THAT(bench.reconcile("web").starts, SizeIs(1));
  EXPECT_THAT(bench.reconcile("web").stops, IsEmpty());
  EXPECT_EQ(bench.workload("web").status.ready, 2);
}

TEST(Rollout, KeepsTenUnusedRevisions) {
  Workbench bench;
  for (int version = 0; version < 15; ++version) bench.apply("web", "", fmt::format("image: v{}", version));
  EXPECT_THAT(bench.state().list(Revision::info()), SizeIs(11));
}

}  // namespace drover
