#include "cluster/deletion.hpp"
#include "controllers/controller.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

/// The control loop runs, and the test plays the nodes.
class Jobs : public testing::Test {
 protected:
  void submit(std::string_view name, std::string_view spec = "", int cpus = 1, Duration then_wait = 10ms) {
    json::object document = workload_document(name, spec, fmt::format("resources: {{requests: {{cpu: {}}}}}", cpus));
    document["kind"] = "Job";
    must(bench.try_apply({document}));
    bench.loop.run_for(then_wait);
  }

  const JobStatus& status(std::string_view name = "work") const {
    return bench.state().get<Job>("default", name)->status;
  }
  std::vector<const Replica*> runs(std::string_view name = "work") const {
    return bench.replicas(fmt::format("job-{}", name));
  }

  void end(const Replica& replica, Phase phase, ReplicaReason reason = ReplicaReason::none) {
    const std::string name = replica.meta.name;
    bench.report(replica, {phase, false, reason, "", "", {{"main", "id"}}});
    bench.loop.run_for(10ms);
    const Replica& stopping = *bench.state().get<Replica>("default", name);
    const bool is_kept = !stopping.meta.is_being_deleted();
    bench.report(stopping, {.phase = Phase::stopped,
                            .containers = is_kept ? stopping.status.containers : std::vector<ContainerStatus>()});
    bench.loop.run_for(10ms);
  }

  Workbench bench;
  Controller controller{bench.cluster()};
};

}  // namespace

TEST_F(Jobs, ASilentNodeIsGivenFiveMinutesAndCostsNoRetry) {
  bench.nodes(2);
  submit("work");
  bench.lose("n1", 299s).loop.run_for(10ms);
  EXPECT_THAT(bench.spread("job-work"), ElementsAre(Pair("n1", 1)));
  bench.lose("n1", 300s).loop.run_for(10ms);
  EXPECT_THAT(bench.spread("job-work"), ElementsAre(Pair("n2", 1)));
  EXPECT_EQ(status().failed, 0);
}

TEST_F(Jobs, ASuccessorWaitsForARunWhoseNodeHasComeBack) {
  bench.nodes(1);
  submit("work");
  const std::string first = runs().at(0)->meta.name;
  bench.lose("n1", 300s).loop.run_for(10ms);
  bench.report_node("n1", [](NodeStatus&) {});
  bench.report(*bench.state().get<Replica>("default", first), {Phase::running});
  bench.loop.run_for(10ms);
  EXPECT_THAT(bench.spread("job-work"), IsEmpty());
  bench.nodes_comply();
  bench.loop.run_for(10ms);
  EXPECT_THAT(bench.spread("job-work"), ElementsAre(Pair("n1", 1)));
}

TEST_F(Jobs, OneThatCannotStartIsTriedOnThreeNodesBeforeThatIsAFailure) {
  bench.nodes(4);
  submit("work");
  Strings tried;
  while (!status().has_ended()) {
    tried.push_back(runs().at(0)->spec.node);
    end(*runs().at(0), Phase::failed, ReplicaReason::pull_failed);
  }
  EXPECT_THAT(tried, ElementsAre("n1", "n2", "n3"));
  EXPECT_EQ(status().failed, 1);
}

TEST_F(Jobs, ARetryIsForTheSameCompletionAndComesAfterAPause) {
  bench.nodes(1);
  submit("work", "completions: 3, retries: 1");
  end(*runs().at(0), Phase::succeeded);
  end(*runs().at(0), Phase::failed, ReplicaReason::exited);
  EXPECT_THAT(runs(), IsEmpty());
  bench.loop.run_for(1s);
  EXPECT_EQ(runs().at(0)->spec.run->index, 1);
}

TEST_F(Jobs, FiftyAreKeptForTheirLogsAndAFailedOneIsAmongThem) {
  bench.nodes(1);
  submit("work", "completions: 60, retries: 1");
  end(*runs().at(0), Phase::failed, ReplicaReason::exited);
  bench.loop.run_for(1s);
  while (!status().has_ended()) end(*runs().at(0), Phase::succeeded);
  std::map<Phase, std::int64_t> kept;
  for (const Replica* replica : bench.state().replicas_of(bench.workload("job-work")).idle)
    ++kept[replica->status.phase];
  EXPECT_EQ(kept[Phase::failed], 1);
  EXPECT_EQ(kept[Phase::succeeded], 49);
}

TEST_F(Jobs, OneThatComesAfterOthersRemembersHowTheyEnded) {
  const auto remove = [&](std::string_view name) {
    bench.change([&](Transaction& transaction) {
      must(delete_object(transaction, *bench.state().get<Job>("default", name), {.force = true}));
    });
    bench.loop.run_for(10ms);
  };
  bench.nodes(1);
  submit("a");
  submit("b");
  submit("work", "after: [a, b]");
  end(*runs("a").at(0), Phase::succeeded);
  remove("a");
  EXPECT_EQ(status().message, "It waits for b.");
  remove("b");
  EXPECT_EQ(status().phase, JobPhase::failed);
  EXPECT_EQ(status().message, "job/b was deleted");
}

TEST_F(Jobs, RanksThatFailInTheSameMomentSpendOneRetry) {
  bench.nodes(2);
  submit("work", "nodes: 2, retries: 1");
  for (const Replica* rank : runs()) bench.report(*rank, {Phase::failed, false, ReplicaReason::exited});
  bench.loop.run_for(10ms);
  EXPECT_EQ(status().failed, 1);
  EXPECT_FALSE(status().has_ended());
}

TEST_F(Jobs, ARankThatFailsBesideALostOneSpendsNoRetry) {
  bench.nodes(3);
  submit("work", "nodes: 2");
  bench.lose("n1", 10s).loop.run_for(10ms);
  const std::vector<const Replica*> ranks = runs();
  end(**std::ranges::find_if_not(ranks, &Replica::is_lost), Phase::failed, ReplicaReason::exited);
  EXPECT_THAT(bench.spread("job-work"), ElementsAre(Pair("n2", 1), Pair("n3", 1)));
  EXPECT_EQ(status().failed, 0);
}

TEST_F(Jobs, NoRankStartsWhileAnotherWaitsForItsVictim) {
  bench.nodes(2);
  submit("victim", "priority: 9", 4);
  submit("work", "nodes: 2, priority: 1", 4);
  EXPECT_THAT(bench.state().replicas_of(bench.workload("job-work")).reserved, SizeIs(2));
  bench.nodes_comply();
  bench.loop.run_for(10ms);
  EXPECT_THAT(bench.state().replicas_of(bench.workload("job-work")).reserved, IsEmpty());
  EXPECT_EQ(status().started_indexes.text(), "0-1");
}

TEST_F(Jobs, OfTwoReservationsMadeInOneMillisecondTheFirstKeepsItsPlace) {
  bench.nodes(2);
  submit("small", "parallelism: 4, completions: 4, timeLimit: 1h", 2);
  submit("zebra", "placement: {constraints: [node==n1]}", 4, 0ms);
  submit("ant", "placement: {constraints: [node==n2]}", 4, 0ms);
  const Booking first = status("zebra").booking.value_or(Booking{});
  const Booking second = status("ant").booking.value_or(Booking{});
  ASSERT_THAT(first.nodes, ElementsAre("n1"));
  ASSERT_THAT(second.nodes, ElementsAre("n2"));
  ASSERT_EQ(first.widened, second.widened);
  EXPECT_LT(first.since, second.since);
}

TEST_F(Jobs, AnIndexThatWaitsForItsRetryHoldsUpNoOther) {
  bench.nodes(1);
  submit("work", "array: '0-9%2', retries: 1");
  const std::int64_t failing = runs().at(0)->spec.run->index;
  end(*runs().at(0), Phase::failed, ReplicaReason::exited);
  end(*runs().at(0), Phase::succeeded);
  ASSERT_THAT(runs(), SizeIs(1));
  EXPECT_EQ(runs().at(0)->spec.run->index, 2);
  bench.loop.run_for(1s);
  EXPECT_THAT(runs(), SizeIs(2));
  EXPECT_THAT(status().open, ElementsAre(failing, 2));
}

TEST_F(Jobs, ATimeLimitHoldsForAReplicaThatTheLastReleaseStarted) {
  bench.nodes(1);
  submit("work", "timeLimit: 1m");
  bench.change([&](Transaction& transaction) {
    transaction.edit(*runs().at(0), [](Replica& next) { next.spec.run->started = {}; });
  });
  const std::string name = runs().at(0)->meta.name;
  bench.loop.run_for(59s);
  EXPECT_FALSE(bench.state().get<Replica>("default", name)->is_stopping());
  bench.loop.run_for(2s);
  EXPECT_TRUE(bench.state().get<Replica>("default", name)->is_stopping());
}

TEST_F(Jobs, ARunThatTimedOutOnASilentNodeDoesNotEndItsSuccessor) {
  bench.nodes(2);
  submit("work", "timeLimit: 1m");
  bench.loop.run_for(61s);
  bench.lose("n1", 20s).loop.run_for(10ms);
  EXPECT_THAT(bench.spread("job-work"), IsEmpty()) << "it may still be writing its checkpoint";
  bench.lose("n1", 300s).loop.run_for(10ms);
  ASSERT_THAT(bench.spread("job-work"), ElementsAre(Pair("n2", 1)));
  bench.report_node("n1", [](NodeStatus&) {});
  bench.nodes_comply();
  bench.loop.run_for(10ms);
  EXPECT_EQ(status().failed, 0);
  EXPECT_THAT(bench.spread("job-work"), ElementsAre(Pair("n2", 1)));
}

TEST_F(Jobs, NoneCanBeMadeToOwnAJob) {
  submit("work");
  const Job& job = *bench.state().get<Job>("default", "work");
  Transaction transaction(bench.cluster());
  const std::string patch = fmt::format(R"({{"metadata": {{"ownerReferences": [{}]}}}})", encode(job.as_owner()));
  EXPECT_THAT(error_of(patch_object(transaction, job, must(parse_json_object(patch)))), HasSubstr("a Job owns only"));
}

TEST_F(Jobs, AQueuedTimeRunsOnceTheLastHasEndedAndOnlyOnce) {
  bench.nodes(1);
  submit("work", "schedule: {cron: '@every 1m', overlap: queue}");
  bench.loop.run_for(10min);
  const std::string first = status().last_job;
  ASSERT_THAT(bench.state().list(Job::info()), SizeIs(2));
  end(*runs(first).at(0), Phase::succeeded);
  EXPECT_NE(status().last_job, first);
  EXPECT_THAT(bench.state().list(Job::info()), SizeIs(3));
}

}  // namespace drover
