#include "cluster/deletion.hpp"
#include "plan/victims.hpp"
#include "support/workbench.hpp"

namespace drover {

TEST(Counts, DesiredIsReplicasWithinTheBoundsOrWhatThereIsWithinThem) {
  EXPECT_EQ(WorkloadSpec{}.desired(7), 1);
  EXPECT_EQ((WorkloadSpec{.replicas = Count{9}, .at_most = 6}.desired(0)), 6);
  EXPECT_EQ((WorkloadSpec{.replicas = Count{0}, .at_least = 2}.desired(5)), 2);
  EXPECT_EQ((WorkloadSpec{.at_least = 2, .at_most = 6}.desired(4)), 4);
  EXPECT_EQ((WorkloadSpec{.at_least = 3, .at_most = 3}.desired(4)), 3);
}

TEST(Victims, GoUnplacedUnreadyOutdatedCrowdedNewest) {
  Workbench bench;
  bench.apply("web", "replicas: 0", "image: old");
  const std::string old = bench.workload("web").status.revision;
  bench.apply("web", "replicas: 0", "image: new");
  const auto add = [&](const char* name, const char* node, bool ready, std::string_view image, int age) {
    Replica replica;
    replica.meta = {name, "default"};
    replica.meta.owners.edit() = {bench.workload("web").as_owner()};
    replica.spec = {.revision = image == "old" ? old : bench.workload("web").status.revision, .node = node};
    replica.status.ready = ready;
    bench.change([&](Transaction& transaction) {
      transaction.edit(transaction.create(replica),
                       [&](Replica& made) { made.meta.created = Time(1h - std::chrono::seconds(age)); });
    });
  };
  add("last", "n1", true, "new", 9);
  add("alone-and-newest", "n2", true, "new", 1);
  add("crowded-older", "n1", true, "new", 8);
  add("crowded-newer", "n1", true, "new", 7);
  add("outdated", "n3", true, "old", 9);
  add("unready", "n4", false, "new", 9);
  add("unplaced", "", false, "new", 9);

  Strings order;
  for (const Replica* victim : in_victim_order(bench.state(), bench.workload("web")))
    order.push_back(victim->meta.name);
  EXPECT_THAT(order, ElementsAre("unplaced", "unready", "outdated", "crowded-newer", "crowded-older",
                                 "alone-and-newest", "last"));
}

TEST(Counts, TheFloorKeepsReadyReplicasAndLetsUnreadyOnesGo) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 4");
  bench.settle("web");
  bench.report(*bench.replicas("web")[0], {Phase::running, false});

  const Summary plan = bench.apply("web", "replicas: 0, floor: 2");

  EXPECT_THAT(plan.stops, SizeIs(2));  // the unready one, and 3 ready - a floor of 2
  EXPECT_THAT(blocked_reasons_of(plan), HasSubstr("Keeping 2 replicas where 0 are wanted: the floor is 2."));
}

TEST(Counts, TheFloorCreatesNothing) {
  Workbench bench;
  EXPECT_EQ(bench.nodes(1).apply("web", "replicas: 1, floor: 3").placed, 1);
}

TEST(Counts, AtMostCountsThoseThatAreStopping) {
  Workbench bench;
  bench.nodes(1).apply("web", "replicas: 2, atMost: 2");
  bench.apply("web", "replicas: 0, atMost: 2");

  EXPECT_THAT(bench.apply("web", "replicas: 2, atMost: 2").starts, IsEmpty());
  EXPECT_EQ(bench.settle("web").ready, 2);
}

TEST(Counts, ADeletedReplicaWithNoDataIsReplacedWhileItStops) {
  Workbench bench;
  bench.nodes(1).apply("web");
  bench.change([&](Transaction& transaction) { must(delete_object(transaction, *bench.replicas("web")[0])); });

  EXPECT_THAT(bench.reconcile("web").starts, ElementsAre(Pair("n1", 1)));
}

TEST(Stops, TheWaitIsAStoredDeadline) {
  Workbench bench;
  bench.nodes(1).apply("web", "stop: {wait: 60s, timeout: 3s}");
  bench.settle("web");
  bench.apply("web", "replicas: 0, stop: {wait: 60s, timeout: 3s}");
  const Time stopped_at = bench.loop.now();
  bench.reopen();

  EXPECT_EQ(plan_workload(bench.state(), bench.workload("web"), stopped_at + 59s).look_again, stopped_at + 60s);
  EXPECT_THAT(plan_workload(bench.state(), bench.workload("web"), stopped_at + 60s).advances, SizeIs(1));
}

TEST(Failures, ReplicasMoveOffEachFailingNodeEverMoreSlowlyAndTheRecordStaysBounded) {
  Workbench bench;
  bench.nodes(40).apply("web");
  std::vector<std::int64_t> moves;
  for (std::int64_t second = 0; second < 7200; ++second) {
    const Replica& replica = *bench.replicas("web").at(0);
    bench.report(replica, {replica.is_stopping() ? Phase::stopped : Phase::failed, false, ReplicaReason::start_failed,
                           "no such device"});
    if (!bench.reconcile("web").stops.empty()) moves.push_back(second);
    ASSERT_THAT(bench.replicas("web"), SizeIs(1));
    ASSERT_LE(bench.workload("web").status.failures.size(), 16);
    bench.loop.run_for(999ms);
  }
  EXPECT_THAT(std::vector(moves.begin(), moves.begin() + 7), ElementsAre(0, 2, 4, 8, 16, 32, 64));
  EXPECT_LE(moves.size(), 40);  // a move every 5 minutes, and the first few
  EXPECT_THAT(blocked_reasons_of(bench.reconcile("web")), HasSubstr("no such device"));
}

TEST(Failures, AReplicaStaysWhereItFailsIfNoOtherNodeFits) {
  Workbench bench;
  bench.nodes(1).nodes(1, 0).apply("web", "", "resources: {requests: {cpu: 1}}");
  bench.report(*bench.replicas("web")[0], {Phase::failed});

  EXPECT_THAT(bench.reconcile("web").stops, IsEmpty());
}

}  // namespace drover
