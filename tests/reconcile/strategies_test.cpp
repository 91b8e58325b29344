#include "cluster/deletion.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

class Strategies : public testing::Test {
 protected:
  /// Runs the image v1, and then applies v2.
  void begin(std::string_view spec, std::string_view container = "") {
    bench.nodes(3).apply("web", spec, fmt::format("image: v1, {}", container));
    bench.settle("web");
    bench.apply("web", spec, fmt::format("image: v2, {}", container));
  }

  std::string image_of(const Replica& replica) const {
    return bench.state().revision_of(replica).revision->spec.replica_template.containers[0].image;
  }

  /// Of those that are not stopping.
  NameMap<std::int64_t> images() const {
    NameMap<std::int64_t> counts;
    for (const Replica* replica : bench.replicas("web")) {
      if (!replica->is_stopping()) ++counts[image_of(*replica)];
    }
    return counts;
  }

  const Replica& one_of(std::string_view image) const {
    const std::vector<const Replica*> all = bench.replicas("web");
    return **std::ranges::find_if(all,
                                  [&](const Replica* one) { return image_of(*one) == image && !one->is_stopping(); });
  }

  void pass(Duration length) {
    bench.loop.run_for(length);
    bench.reconcile("web");
  }

  const RolloutStatus& rollout() const { return bench.workload("web").status.rollout; }

  Workbench bench;
};

}  // namespace

TEST_F(Strategies, SurgeAndUnavailableAreBothUsed) {
  begin("replicas: 10, rollout: {surge: 25%, unavailable: 25%}");
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 8), Pair("v2", 3)));  // 2.5 rounded down, and up
}

TEST_F(Strategies, TheFloorIsStrongerThanUnavailable) {
  begin("replicas: 4, floor: 3, rollout: {surge: 0, unavailable: 100%}");
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 3)));
}

TEST_F(Strategies, ALostOrDrainedReplicaIsReplacedFromItsOwnRevision) {
  begin("replicas: 3, rollout: {strategy: canary, steps: [{replicas: 1}]}");
  bench.settle("web");
  bench.patch_node(one_of("v1").spec.node, "spec: {availability: draining}").settle("web");
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 2), Pair("v2", 1)));
  bench.lose(one_of("v2").spec.node).settle("web");
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 2), Pair("v2", 1)));
}

TEST_F(Strategies, ARolloutThatIsStuckSpreadsNoFurtherWhenOldReplicasGo) {
  begin("replicas: 3");
  const std::string succeeded = one_of("v2").spec.replaces;
  bench.change([&](Transaction& transaction) {
    for (const Replica* replica : bench.replicas("web")) {
      if (image_of(*replica) == "v1" && replica->meta.name != succeeded) finish_deletion(transaction, *replica);
    }
  });
  bench.reconcile("web");
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 3), Pair("v2", 1)));
}

TEST_F(Strategies, ScalingDownKeepsACanaryItsPart) {
  constexpr std::string_view canary = "rollout: {strategy: canary, steps: [{replicas: 30%}]}";
  begin(fmt::format("replicas: 10, {}", canary));
  bench.settle("web");
  bench.apply("web", fmt::format("replicas: 3, {}", canary), "image: v2");
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 2), Pair("v2", 1)));
}

TEST_F(Strategies, ACanarysWaitStartsAgainWhenItStumbles) {
  begin("replicas: 2, rollout: {strategy: canary, steps: [{replicas: 1, wait: 1m}]}");
  bench.settle("web");
  pass(50s);
  bench.report(one_of("v2"), {Phase::running, false});
  pass(1s);
  bench.settle("web");
  pass(50s);
  EXPECT_EQ(rollout().step, 0);
  pass(11s);
  EXPECT_EQ(rollout().step, 1);
}

TEST_F(Strategies, BlueGreenKeepsTheOldSetForItsTimeAndThenDropsIt) {
  begin("replicas: 2, floor: 2, rollout: {strategy: blueGreen, keep: 1m}");
  EXPECT_FALSE(one_of("v2").is_ready());
  bench.settle("web");
  pass(59s);
  EXPECT_TRUE(one_of("v1").spec.standby);
  EXPECT_EQ(rollout().phase, RolloutPhase::complete);
  EXPECT_NE(bench.workload("web").status.holds("Ready"), nullptr);
  pass(2s);
  EXPECT_THAT(images(), ElementsAre(Pair("v2", 2)));
}

TEST_F(Strategies, RecreateEndsAKeptSetBeforeItStartsMore) {
  begin("replicas: 1, rollout: {strategy: blueGreen, keep: 1m}");
  bench.settle("web");
  ASSERT_TRUE(one_of("v1").spec.standby);
  bench.apply("web", "replicas: 3, rollout: {strategy: recreate}", "image: v2");
  EXPECT_THAT(images(), ElementsAre(Pair("v2", 3)));
  EXPECT_EQ(bench.workload("web").status.stopping, 1);
  EXPECT_EQ(bench.workload("web").status.placed, 1);
  bench.settle("web");
  EXPECT_EQ(bench.workload("web").status.ready, 3);
}

TEST_F(Strategies, RecreateMovesNoNewReplicaWhileAnOldOneIsBack) {
  bench.nodes(3).apply("web", "rollout: {strategy: recreate}", "image: v1");
  bench.settle("web");
  const Replica& old = one_of("v1");
  const std::string name = old.meta.name;
  const std::string node = old.spec.node;
  bench.lose(node).apply("web", "rollout: {strategy: recreate}", "image: v2");
  bench.settle("web");
  const std::string drained = one_of("v2").spec.node;
  bench.report_node(node, [](NodeStatus&) {});
  bench.report(*bench.state().get<Replica>("default", name), {Phase::stopping, false});
  const Summary held = bench.patch_node(drained, "spec: {availability: draining}").reconcile("web");
  EXPECT_THAT(held.starts, IsEmpty());
  EXPECT_THAT(blocked_reasons_of(held), HasSubstr("cannot move: its successor has the new template"));
  bench.settle("web");
  EXPECT_EQ(bench.workload("web").status.ready, 1);
  EXPECT_NE(one_of("v2").spec.node, drained);
}

TEST_F(Strategies, ADeadlineThatPassedWhileNoServerRanGetsMoreTime) {
  begin("replicas: 1, rollout: {deadline: 1m}");
  bench.loop.run_for(1h);
  bench.reopen();
  pass(0s);
  EXPECT_EQ(rollout().phase, RolloutPhase::progressing);
  pass(30s);
  pass(3s);
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 1)));
  EXPECT_EQ(bench.workload("web").spec.replica_template.containers[0].image, "v1");
  EXPECT_EQ(must(rollout().failure).reason, "Deadline");
}

TEST_F(Strategies, ALongStopIsNoLackOfProgress) {
  begin("replicas: 2, stop: {wait: 10m}, rollout: {deadline: 1m}");
  for (int minute = 0; minute < 22; ++minute) {
    bench.settle("web");
    pass(1min);
  }
  EXPECT_THAT(images(), ElementsAre(Pair("v2", 2)));
  EXPECT_FALSE(rollout().failure);
}

TEST_F(Strategies, ItIsNotCompleteWithFewerPlacedThanServedBefore) {
  bench.nodes(1).apply("web", "replicas: 3, rollout: {strategy: recreate}",
                       "image: v1, resources: {requests: {cpu: 1}}");
  bench.settle("web");
  bench.apply("web", "replicas: 3, rollout: {strategy: recreate}", "image: v2, resources: {requests: {cpu: 2}}");
  bench.settle("web");
  pass(10min);
  bench.settle("web");
  EXPECT_THAT(images(), ElementsAre(Pair("v1", 3)));
  EXPECT_THAT(must(rollout().failure).message, HasSubstr("No room for 1"));
}

TEST_F(Strategies, ASuccessorThatFindsNoRoomIsUnavailable) {
  constexpr std::string_view spec = "replicas: 8, rollout: {surge: 0, unavailable: 2}";
  bench.nodes(1, 10).apply("web", spec, "resources: {requests: {cpu: 1}}");
  bench.settle("web");
  bench.apply("web", spec, "resources: {requests: {cpu: 2500m}}");
  EXPECT_GE(bench.settle("web").ready, 6);
}

TEST_F(Strategies, BlueGreenIsNotPromotedByTheLossOfTheOldSet) {
  begin("rollout: {strategy: blueGreen, autoPromote: false}");
  bench.settle("web");
  bench.lose(one_of("v1").spec.node).settle("web");
  EXPECT_FALSE(one_of("v1").spec.standby);
  EXPECT_TRUE(one_of("v2").spec.standby);
}

TEST_F(Strategies, ACanaryThatKeepsStumblingMissesTheDeadline) {
  begin("replicas: 2, rollout: {strategy: canary, steps: [{replicas: 1, wait: 1m}], deadline: 1m}");
  for (int i = 0; i < 30 && !rollout().failure; ++i) {
    bench.settle("web");
    pass(5s);
    bench.report(one_of("v2"), {Phase::running, false});
    pass(0s);
  }
  EXPECT_EQ(must(rollout().failure).reason, "Deadline");
}

TEST_F(Strategies, RecreateStopsNothingWhileALostReplicaIsWaitedFor) {
  constexpr std::string_view spec = "replicas: 3, onNodeLoss: {action: wait}, rollout: {strategy: recreate}";
  bench.nodes(3).apply("web", spec);
  bench.settle("web");
  bench.lose("n1");
  EXPECT_THAT(bench.apply("web", spec, "image: v2").stops, IsEmpty());
}

TEST_F(Strategies, ACordonedNodeFailsNoRollout) {
  bench.nodes(2).apply("web", "per: node", "image: v1");
  bench.settle("web");
  bench.patch_node("n2", "spec: {availability: cordoned}").apply("web", "per: node", "image: v2");
  EXPECT_THAT(blocked_reasons_of(bench.settle("web")), HasSubstr("cordoned (n2)"));
  pass(5s);
  EXPECT_EQ(rollout().phase, RolloutPhase::complete);
  bench.patch_node("n2", "spec: {availability: active}").settle("web");
  EXPECT_THAT(images(), ElementsAre(Pair("v2", 2)));
}

TEST_F(Strategies, AnOldCrashLoopDoesNotStallTheUpdateThatMendsIt) {
  begin("replicas: 2, rollout: {strategy: blueGreen}");
  bench.report(one_of("v1"), {Phase::starting, false, ReplicaReason::crash_loop});
  pass(0s);
  EXPECT_EQ(bench.workload("web").status.holds("Stalled"), nullptr);
}

TEST_F(Strategies, WhatCouldNeverGoAheadIsRefused) {
  const auto refusal = [&](std::string_view spec, std::string_view container = "") {
    return error_of(bench.try_apply({workload_document("web", spec, container)}));
  };
  EXPECT_THAT(refusal("rollout: {surge: 0}"), HasSubstr("no replica could ever be replaced"));
  EXPECT_THAT(refusal("floor: 1, rollout: {strategy: recreate}"), HasSubstr("it stops all at once"));
  EXPECT_THAT(refusal("replicas: 2, atMost: 3, rollout: {strategy: blueGreen}"),
              HasSubstr("more than the atMost of 3"));
  EXPECT_THAT(refusal("rollout: {strategy: blueGreen}", "docker: {HostConfig: {Binds: ['/a:/a']}}"),
              HasSubstr("write to disk"));
  EXPECT_THAT(refusal("rollout: {steps: [{replicas: 1}]}"), HasSubstr("it means nothing with rolling"));
}

}  // namespace drover
