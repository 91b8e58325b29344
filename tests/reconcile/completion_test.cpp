#include "support/workbench.hpp"

namespace drover {
namespace {

/// The container of the first replica of `seed` exits by itself, and is not restarted.
Summary end_one(Workbench& bench, std::int64_t exit_code) {
  const Replica& replica = *bench.replicas("seed").front();
  bench.report(replica, {.phase = exit_code == 0 ? Phase::succeeded : Phase::failed,
                         .reason = exit_code == 0 ? ReplicaReason::none : ReplicaReason::exited,
                         .containers = {{.name = "main", .id = "c", .exit_code = exit_code, .has_ended = true}}});
  return bench.reconcile("seed");
}

}  // namespace

TEST(Completion, OneThatIsDoneCountsAndIsTheFirstToGo) {
  for (const char* spec : {"replicas: 3", "atLeast: 3", "replicas: 3, identity: ordinal", "per: node"}) {
    Workbench bench;
    bench.nodes(3).apply("seed", spec, "restartPolicy: Never");
    bench.settle("seed");
    end_one(bench, 0);
    bench.settle("seed");
    EXPECT_THAT(bench.replicas("seed"), SizeIs(2)) << spec;
    EXPECT_EQ(bench.workload("seed").status.done, 1) << spec;
    EXPECT_NE(bench.workload("seed").status.holds("Ready"), nullptr) << spec;
  }
  Workbench bench;
  bench.nodes(3).apply("seed", "replicas: 3", "restartPolicy: Never");
  end_one(bench, 0);
  bench.apply("seed", "replicas: 2", "restartPolicy: Never");
  bench.settle("seed");
  EXPECT_THAT(bench.replicas("seed"), SizeIs(2));
  EXPECT_EQ(bench.workload("seed").status.done, 0);
}

TEST(Completion, WhatIsDoneOnANodeDoesNotRunAgainAfterADrain) {
  Workbench bench;
  bench.nodes(1).apply("seed", "per: node", "restartPolicy: Never");
  end_one(bench, 0);
  for (const char* availability : {"active", "draining", "active"})
    bench.patch_node("n1", fmt::format("{{spec: {{availability: {}}}}}", availability)).settle("seed");
  EXPECT_THAT(bench.replicas("seed"), SizeIs(0));
}

TEST(Completion, AnOldRevisionThatEndsInAPausedRolloutIsNotRunAgain) {
  Workbench bench;
  bench.nodes(1).apply("seed", "", "restartPolicy: Never");
  bench.settle("seed");
  bench.apply("seed", "rollout: {paused: true}", "restartPolicy: Never, args: [second]");
  end_one(bench, 0);
  bench.settle("seed");
  EXPECT_THAT(bench.replicas("seed"), SizeIs(0));
}

TEST(Completion, AScriptThatHasFailedIsNothingToRollBackTo) {
  Workbench bench;
  bench.nodes(2).apply("seed", "", "restartPolicy: Never");
  bench.settle("seed");
  EXPECT_THAT(end_one(bench, 1).stops, SizeIs(0));
  EXPECT_EQ(bench.workload("seed").status.holds("Stalled")->reason, "Exited");

  bench.apply("seed", "", "restartPolicy: Never, args: [second]");
  EXPECT_FALSE(bench.workload("seed").status.rollout.is_on_trial());
}

}  // namespace drover
