#include "controllers/workloads/reconcile.hpp"
#include "scheduler/rebalance.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

Workbench& zoned(Workbench& bench) {
  return bench.nodes(4)
      .patch_node("n1", "{metadata: {labels: {zone: eu-1}}}")
      .patch_node("n2", "{metadata: {labels: {zone: eu-1}}}")
      .patch_node("n3", "{metadata: {labels: {zone: us-1}}}");
}

Strings nodes_for(std::string_view rule) {
  Workbench bench;
  Strings nodes;
  for (const auto& [node, count] :
       zoned(bench).apply("web", fmt::format("per: node, placement: {{constraints: ['{}']}}", rule)).starts)
    nodes.push_back(node);
  return nodes;
}

constexpr const char* one_gpu = "resources: {requests: {gpu: 1}}";

}  // namespace

TEST(Rules, GlobsAreAnchoredRegexesAreNotAndAMissingLabelIsEmpty) {
  EXPECT_THAT(nodes_for("zone==eu-*"), ElementsAre("n1", "n2"));
  EXPECT_THAT(nodes_for("zone==eu"), IsEmpty());
  EXPECT_THAT(nodes_for("zone==u*"), ElementsAre("n3"));
  EXPECT_THAT(nodes_for("zone==e.*"), IsEmpty());
  EXPECT_THAT(nodes_for("zone==/u/"), ElementsAre("n1", "n2", "n3"));
  EXPECT_THAT(nodes_for("zone != eu-1"), ElementsAre("n3", "n4"));
  EXPECT_THAT(nodes_for("zone=="), ElementsAre("n4"));
  EXPECT_THAT(nodes_for("node==/[24]$/"), ElementsAre("n2", "n4"));
  EXPECT_THAT(nodes_for("zone==~mars"), SizeIs(4));
}

TEST(Rules, ABadOneIsRefusedWithItsCause) {
  EXPECT_THAT(error_of(Rule::parse("zone=eu")), HasSubstr("KEY==VALUE"));
  EXPECT_THAT(error_of(Rule::parse("==eu")), HasSubstr("not a valid key"));
  EXPECT_THAT(error_of(Rule::parse("zone===eu")), HasSubstr("one = too many"));
  EXPECT_THAT(error_of(Rule::parse("zone==/(/")), HasSubstr("not a regular expression"));
}

TEST(Rules, APreferenceYieldsOnlyWhenItsNodesAreFull) {
  Workbench bench;
  EXPECT_THAT(
      zoned(bench)
          .apply("web", "replicas: 3, placement: {constraints: ['zone==~us-*']}", "resources: {requests: {cpu: 2}}")
          .starts,
      ElementsAre(Pair("n1", 1), Pair("n3", 2)));
}

TEST(Rules, AffinitySeesLabelsNamesImagesAndTheReplicasOfTheSamePlan) {
  Workbench bench;
  bench.nodes(3).apply("db", "placement: {nodes: [n2]}", "image: 'postgres:17'");
  EXPECT_THAT(bench.apply("a", "replicas: 2, placement: {affinity: ['image==postgres']}").starts,
              ElementsAre(Pair("n2", 2)));
  EXPECT_THAT(bench.apply("b", "replicas: 3, placement: {affinity: ['container!=db']}").starts,
              ElementsAre(Pair("n1", 2), Pair("n3", 1)));
  EXPECT_THAT(bench.apply("apart", "replicas: 4, placement: {affinity: ['app!=apart']}").starts,
              Each(Pair(testing::_, 1)));
  EXPECT_THAT(bench.apply("close", "replicas: 3, placement: {affinity: ['app==close']}").starts, SizeIs(1));
  EXPECT_THAT(bench.apply("fond", "replicas: 3, placement: {affinity: ['app==~fond']}").starts, SizeIs(1));
}

TEST(Spread, EvensOutTheValuesOfALabelThenTheNodesWithin) {
  Workbench bench;
  EXPECT_THAT(zoned(bench).apply("web", "replicas: 8, placement: {spread: zone}").starts,
              ElementsAre(Pair("n1", 2), Pair("n2", 2), Pair("n3", 4)));
}

TEST(Pack, FillsTheFullestNodeFirst) {
  Workbench bench;
  const char* one_cpu = "resources: {requests: {cpu: 1}}";
  bench.nodes(3).apply("other", "placement: {nodes: [n3]}", one_cpu);
  EXPECT_THAT(bench.apply("web", "replicas: 5, placement: {pack: true}", one_cpu).starts,
              ElementsAre(Pair("n1", 2), Pair("n3", 3)));
}

TEST(Counted, AnyNameIsCountedAndASlipInAUsualOneIsRefused) {
  Workbench bench;
  bench.nodes(2).report_node("n2", [](NodeStatus& status) { status.allocatable["fpga"] = Quantity::of_millis(3000); });
  const Summary plan = bench.apply("web", "replicas: 2", "resources: {limits: {fpga: 2}}");
  EXPECT_EQ(blocked_reasons_of(plan), "No room for 1: 2 nodes have less than 2 of fpga free.");
  const Remedy& remedy = plan.blocked_reasons.at(0).remedies.at(0);
  EXPECT_EQ(remedy.action, Remedy::Action::lower_request);
  EXPECT_EQ(remedy.detail, "fpga");
  EXPECT_EQ(remedy.amount, 1);
  EXPECT_THAT(error_of(bench.try_apply({workload_document("x", "", "resources: {requests: {memroy: 1}}")})),
              HasSubstr("did you mean \"memory\""));
  EXPECT_THAT(error_of(bench.try_apply({workload_document("x", "", "resources: {requests: {fpga: 0.5}}")})),
              HasSubstr("whole units"));
}

TEST(Counted, AGpuThatAStrangerClaimsUnderOurReplicaFreesNoOther) {
  Workbench bench;
  bench.nodes(1).report_node("n1", [](NodeStatus& status) { status.gpus = {"0", "1"}; });
  bench.apply("web", "", one_gpu);
  bench.report_node("n1", [](NodeStatus& status) { status.gpus = {"1"}; });
  EXPECT_EQ(bench.apply("web", "replicas: 3", one_gpu).placed, 2);
  Strings given;
  for (const Replica* replica : bench.replicas("web")) std::ranges::copy(replica->spec.gpus, std::back_inserter(given));
  EXPECT_THAT(given, UnorderedElementsAre("0", "1"));
}

TEST(AllOrNothing, HoldsNoRoomWhileItWaits) {
  Workbench bench;
  const char* whole_node = "resources: {requests: {cpu: 4}}";
  EXPECT_THAT(blocked_reasons_of(bench.nodes(2).apply("gang", "replicas: 3, allOrNothing: true", whole_node)),
              HasSubstr("the 2 that would fit wait too"));
  EXPECT_EQ(bench.apply("other", "replicas: 2", whole_node).placed, 2);
  EXPECT_EQ(bench.nodes(3).reconcile("gang").placed, 3);
}

TEST(Per, BoundsAreForEachNodeAndAnUpdateStaysOnItsNode) {
  Workbench bench;
  bench.nodes(2).apply("web", "per: node, replicas: 5, atMost: 2");
  EXPECT_EQ(bench.settle("web").ready, 4);
  const Summary update = bench.apply("web", "per: node, replicas: 5, atMost: 2", "image: newer");
  EXPECT_THAT(update.starts, IsEmpty());
  EXPECT_THAT(update.stops, SizeIs(1));
  EXPECT_EQ(bench.settle("web").outdated, 0);
  EXPECT_THAT(bench.spread("web"), ElementsAre(Pair("n1", 2), Pair("n2", 2)));
}

TEST(Per, AutoUpdatesWithoutADipAndEndsOnTwoNodes) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: auto");
  bench.settle("web");
  EXPECT_THAT(bench.apply("web", "replicas: auto", "image: newer").stops, IsEmpty());
  EXPECT_EQ(bench.settle("web").outdated, 0);
  EXPECT_THAT(bench.spread("web"), ElementsAre(Pair("n1", 1), Pair("n2", 1)));
}

TEST(Loss, ANodeThatReturnsBeforeTheReplacementIsReadyKeepsItsReplica) {
  Workbench bench;
  bench.nodes(2).apply("web", "onNodeLoss: {after: 1m}");
  bench.settle("web");
  EXPECT_THAT(bench.lose("n1").reconcile("web").starts, IsEmpty());
  EXPECT_THAT(bench.lose("n1", 1min).reconcile("web").starts, ElementsAre(Pair("n2", 1)));

  bench.report_node("n1", [](NodeStatus& /*unchanged*/) {});
  bench.report(**bench.state().node("n1")->replicas.begin(), {Phase::running, true});
  EXPECT_EQ(bench.reconcile("web").stops.at(0).node, "n2");
}

TEST(Rebalance, EvensOutZonesAndIsThenDone) {
  Workbench bench;
  zoned(bench)
      .patch_node("n3", "{spec: {availability: cordoned}}")
      .apply("web", "replicas: 4, placement: {spread: zone}");
  bench.settle("web");
  bench.patch_node("n3", "{spec: {availability: active}}").change(rebalance);
  bench.settle("web");
  EXPECT_THAT(bench.spread("web"), ElementsAre(Pair("n1", 1), Pair("n2", 1), Pair("n3", 2)));
  bench.change([](Transaction& transaction) { EXPECT_THAT(rebalance(transaction), IsEmpty()); });
}

TEST(Quota, SetsTheDefaultPriorityAndHoldsOlderWorkloadsToItsBest) {
  Workbench bench;
  bench.apply("urgent", "priority: 0");
  bench.apply("plain");
  must(bench.try_apply({yaml("{apiVersion: drover.dev/v1, kind: Quota, metadata: {name: q}, spec: {bestPriority: 3, "
                             "defaultPriority: 50}}")
                            .as_object()}));
  EXPECT_EQ(bench.state().priority_of(bench.workload("urgent")), 3);
  EXPECT_EQ(bench.state().priority_of(bench.workload("plain")), 50);
}

TEST(Drain, MovesAReplicaThatOnlyTheFloorKeeps) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 1");
  bench.settle("web");
  bench.apply("web", "replicas: 0, floor: 1");

  bench.patch_node("n1", "{spec: {availability: draining}}").settle("web");

  EXPECT_THAT(bench.spread("web"), ElementsAre(Pair("n2", 1)));
}

}  // namespace drover
