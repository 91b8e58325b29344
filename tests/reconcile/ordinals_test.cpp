#include "support/workbench.hpp"

namespace drover {
namespace {

Strings replica_names(const Workbench& bench, std::string_view workload) {
  Strings names;
  for (const Replica* replica : bench.replicas(workload)) names.push_back(replica->meta.name);
  return names;
}

}  // namespace

TEST(Ordinals, StartInOrderAndTheHighestGoesFirst) {
  Workbench bench;
  bench.nodes(2).apply("db", "replicas: 3, identity: ordinal, inOrder: true");
  EXPECT_THAT(replica_names(bench, "db"), ElementsAre("db-0"));
  bench.settle("db");
  EXPECT_THAT(replica_names(bench, "db"), ElementsAre("db-0", "db-1", "db-2"));

  const Summary first = bench.apply("db", "replicas: 1, identity: ordinal, inOrder: true");

  EXPECT_THAT(first.stops, ElementsAre(testing::Field(&Summary::Stopped::name, "db-2")));
  bench.settle("db");
  EXPECT_THAT(replica_names(bench, "db"), ElementsAre("db-0"));
}

TEST(Ordinals, AnUpdateAndADrainNeverMakeTwoOfAName) {
  Workbench bench;
  bench.nodes(2).apply("db", "replicas: 2, identity: ordinal");
  bench.settle("db");

  const Summary first = bench.apply("db", "replicas: 2, identity: ordinal", "image: newer");
  EXPECT_THAT(first.starts, IsEmpty());
  EXPECT_THAT(first.stops, ElementsAre(testing::Field(&Summary::Stopped::name, "db-1")));
  EXPECT_EQ(bench.settle("db").outdated, 0);
  bench.patch_node("n1", "spec: {availability: draining}").settle("db");

  bench.reopen();
  EXPECT_THAT(replica_names(bench, "db"), ElementsAre("db-0", "db-1"));
  EXPECT_THAT(bench.spread("db"), ElementsAre(Pair("n2", 2)));
}

TEST(Ordinals, ALostOneIsReplacedOnlyOnceItsNodeIsFenced) {
  Workbench bench;
  bench.nodes(3).apply("db", "replicas: 1, identity: ordinal");
  bench.settle("db");
  EXPECT_THAT(blocked_reasons_of(bench.lose("n1").reconcile("db")), HasSubstr("no other may have its name"));
  bench.patch_node("n1", "spec: {availability: fenced}").settle("db");
  EXPECT_THAT(bench.spread("db"), ElementsAre(Pair("n2", 1)));
}

TEST(DependsOn, HoldsTheFirstReplicaOfEachRevisionAndNoOther) {
  Workbench bench;
  bench.nodes(1).apply("db");
  EXPECT_THAT(blocked_reasons_of(bench.apply("web", "dependsOn: [{name: db}]")),
              HasSubstr("It waits for workload/db to be ready."));
  EXPECT_THAT(bench.spread("web"), Not(testing::Contains(Pair("n1", 1))));
  bench.settle_all();
  ASSERT_EQ(bench.workload("web").status.ready, 1);

  bench.apply("db", "", "image: newer");
  EXPECT_THAT(bench.apply("web", "replicas: 2, dependsOn: [{name: db}]").starts, SizeIs(1));
  const Summary held = bench.apply("web", "replicas: 2, dependsOn: [{name: db}]", "image: newer");
  EXPECT_THAT(held.starts, IsEmpty());
  EXPECT_THAT(held.stops, IsEmpty());
  bench.settle_all();
  EXPECT_EQ(bench.workload("web").status.updated, 2);
}

TEST(DependsOn, AMoveDoesNotStartTheNewRevisionEarly) {
  Workbench bench;
  bench.nodes(2).apply("db");
  // It is never ready, so there is no stable revision to stand in for it.
  bench.apply("web");
  bench.apply("web", "dependsOn: [{name: db}], rollout: {strategy: recreate}", "image: newer");
  const std::string node = bench.replicas("web").front()->spec.node;
  const Summary held = bench.patch_node(node, "spec: {availability: draining}").reconcile("web");
  EXPECT_THAT(held.starts, IsEmpty());
  EXPECT_THAT(blocked_reasons_of(held),
              HasSubstr("cannot move: its successor has the new template, which may not start yet"));
  bench.settle_all();
  EXPECT_EQ(bench.workload("web").status.updated, 1);
  EXPECT_NE(bench.replicas("web").front()->spec.node, node);
}

TEST(DependsOn, ACycleIsRefused) {
  Workbench bench;
  EXPECT_THAT(error_of(bench.try_apply({workload_document("a", "dependsOn: [{name: b}]"),
                                        workload_document("b", "dependsOn: [{name: a}]")})),
              HasSubstr("it would wait for itself"));
}

}  // namespace drover
