#include "cluster/deletion.hpp"
#include "support/workbench.hpp"

namespace drover {

TEST(ReplacementCause, TwoThatEndTogetherLeaveTheFloor) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 3, floor: 3");
  bench.settle("web");
  bench.patch_node("n1", "spec: {availability: draining}").reconcile("web");
  ASSERT_THAT(bench.spread("web"), ElementsAre(Pair("n1", 2), Pair("n2", 3)));
  bench.nodes_comply();
  for (const Replica* replica : bench.replicas("web")) {
    if (replica->spec.node == "n2" && replica->spec.replaces.empty()) bench.report(*replica, {Phase::running, false});
  }

  const Summary summary = bench.reconcile("web");

  EXPECT_THAT(summary.stops, SizeIs(1));  // 2 old and 2 new are ready - a floor of 3
  EXPECT_EQ(summary.ready, 3);
}

TEST(ReplacementCause, OneThatEndsJustAsASiblingVanishesLeavesTheFloor) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 2, floor: 2");
  bench.settle("web");
  bench.apply("web", "replicas: 2, floor: 2", "image: newer");
  bench.nodes_comply();
  const std::string old = (*bench.state().replicas_of(bench.workload("web")).successors.begin())->spec.replaces;
  for (const Replica* replica : bench.replicas("web")) {
    if (replica->spec.replaces.empty() && replica->meta.name != old)
      bench.change([&](Transaction& transaction) { finish_deletion(transaction, *replica); });
  }

  EXPECT_EQ(bench.reconcile("web").ready, 2);
  EXPECT_EQ(bench.settle("web").outdated, 0);
}

}  // namespace drover
