#include <rapidcheck.h>

#include "support/workbench.hpp"

namespace drover {

TEST(Placement, PrefersFewestOfTheWorkloadThenFewestOverallThenTheName) {
  Workbench bench;
  bench.nodes(3).apply("other", "replicas: 2");  // n1 and n2

  EXPECT_THAT(bench.apply("web", "replicas: 1").starts, ElementsAre(Pair("n3", 1)));
  EXPECT_THAT(bench.apply("web", "replicas: 4").starts, ElementsAre(Pair("n1", 1), Pair("n2", 1), Pair("n3", 1)));
}

TEST(Placement, CountsTheNodesThatEachRuleExcludes) {
  Workbench bench;
  bench.nodes(2, 1).nodes(3, 8);
  bench.lose("n5");
  bench.apply("hog", "", "resources: {requests: {cpu: 2, memory: 8Gi}}");  // n3

  const Summary plan = bench.apply(
      "web", "replicas: 3", "resources: {requests: {cpu: 2, memory: 1Gi}}, ports: [{containerPort: 80, hostPort: 80}]");

  EXPECT_THAT(plan.starts, ElementsAre(Pair("n4", 1)));
  EXPECT_EQ(blocked_reasons_of(plan),
            "No room for 2: 1 node is not ready; 2 nodes have less than 2 CPU free; "
            "1 node has less than 1Gi of memory free; 1 node has host port 80 in use.");
}

TEST(Placement, APortIsSharedAcrossProtocolsAndAddresses) {
  Workbench bench;
  bench.nodes(1).apply("a", "", "ports: [{containerPort: 1, hostPort: 53, hostIP: 127.0.0.1}]");
  EXPECT_EQ(bench.apply("b", "", "ports: [{containerPort: 1, hostPort: 53, hostIP: 127.0.0.2}]").placed, 1);
  EXPECT_EQ(bench.apply("c", "", "ports: [{containerPort: 1, hostPort: 53, protocol: UDP}]").placed, 1);
  EXPECT_EQ(bench.apply("d", "", "ports: [{containerPort: 1, hostPort: 53}]").placed, 0);
}

TEST(Placement, AStoppingReplicaKeepsItsRoomUntilItHasExited) {
  Workbench bench;
  const char* whole_node = "resources: {requests: {cpu: 4}}";
  bench.nodes(1).apply("old", "", whole_node);
  bench.apply("old", "replicas: 0", whole_node);

  const Summary waiting = bench.apply("new", "", whole_node);
  EXPECT_EQ(waiting.placed, 0);
  EXPECT_FALSE(waiting.blocked_reasons.at(0).stalls);
  EXPECT_TRUE(bench.apply("never", "", "resources: {requests: {cpu: 5}}").blocked_reasons.at(0).stalls);

  bench.settle("old");
  EXPECT_EQ(bench.reconcile("new").placed, 1);
}

TEST(Placement, ReplicasFollowTheirVolumeAndWaitForItsNode) {
  Workbench bench;
  const char* mount = "volumeMounts: [{name: data, mountPath: /data}]";
  EXPECT_THAT(bench.nodes(3).apply("db", "replicas: 2", mount, "{name: data}").starts, ElementsAre(Pair("n1", 2)));
  bench.lose("n1");

  EXPECT_EQ(blocked_reasons_of(bench.apply("backup", "", mount, "{name: data}")),
            R"(No room for 1: the volume "data" is on n1, which is not ready.)");
}

TEST(Placement, ANewReplicaTakesUpTheDataThatAnEarlierOneLeft) {
  Workbench bench;
  const auto apply = [&](const char* spec) {
    return bench.apply("db", spec, "volumeMounts: [{name: d, mountPath: /d}]", "{name: d, hostPath: {path: /d}}");
  };
  bench.nodes(3).apply("other", "replicas: 2");
  apply("replicas: 1");  // n3
  bench.apply("other", "replicas: 0");
  bench.settle("other");
  apply("replicas: 0");

  EXPECT_THAT(apply("replicas: 1").starts, IsEmpty());  // not while the first may still write
  bench.settle("db");
  EXPECT_THAT(bench.spread("db"), ElementsAre(Pair("n3", 1)));
}

TEST(Placement, PlacesAllThatFitAndAsEvenlyAsTheyCanBe) {
  EXPECT_TRUE(rc::check([] {
    const auto sizes = *rc::gen::resize(8, rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 100)));
    const std::int64_t wanted = *rc::gen::inRange(0, 30);
    Workbench bench;
    std::int64_t room = 0;
    for (const int cpus : sizes) {
      bench.nodes(1, cpus);
      room += cpus;
    }
    Summary plan = bench.apply("web", fmt::format("replicas: {}", wanted), "resources: {requests: {cpu: 1}}");

    RC_ASSERT(plan.placed == std::min(wanted, room));
    std::int64_t most = 0;
    for (const auto& [node, count] : plan.starts) most = std::max(most, count);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const std::int64_t count = plan.starts[fmt::format("n{}", i + 1)];
      RC_ASSERT(count == sizes[i] || (count < sizes[i] && count >= most - 1));
    }
  }));
}

}  // namespace drover
