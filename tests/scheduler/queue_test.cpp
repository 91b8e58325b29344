#include "scheduler/queue.hpp"

#include "controllers/controller.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

void apply_job(Workbench& bench, std::string_view name, std::int64_t cpu_millis, std::string_view spec = "") {
  json::object document =
      workload_document(name, spec, fmt::format("resources: {{requests: {{cpu: {}m}}}}", cpu_millis));
  document["kind"] = "Job";
  must(bench.try_apply({document}));
  bench.loop.run_for(10ms);
}

/// One node of 4 CPUs, which the Job "first" fills. The control loop runs, and the test plays the node.
class FullNode {
 public:
  FullNode() {
    bench.nodes(1);
    apply_job(bench, "first", 4000);
  }

  /// Gives how many changes were stored for it.
  std::int64_t finish(std::string_view job) {
    const std::int64_t before = bench.cluster().revision();
    const std::string workload = fmt::format("job-{}", job);
    for (const Phase phase : {Phase::succeeded, Phase::stopped}) {
      bench.report(*bench.replicas(workload).at(0), {.phase = phase, .containers = {{"main", "id"}}});
      bench.loop.run_for(10ms);
    }
    return bench.cluster().revision() - before;
  }

  Strings running() const {
    Strings names;
    for (const ObjectPtr& job : bench.state().list(Job::info())) {
      if (job->as<Job>()->status.phase == JobPhase::running) names.push_back(job->meta.name);
    }
    return names;
  }

  Workbench bench;
  Controller controller{bench.cluster()};
};

std::int64_t changes_for_a_freed_slot(int waiting) {
  FullNode node;
  for (int number = 0; number < waiting; ++number) apply_job(node.bench, fmt::format("next{}", number), 4000);
  const std::int64_t changes = node.finish("first");
  EXPECT_THAT(node.running(), ElementsAre("next0"));
  return changes;
}

/// Has each of the workloads reconciled and recorded, and then those whose turn comes by that. Gives all their names.
Strings follow(Workbench& bench, SchedulingQueue& queue, SchedulingQueue::Woken woken) {
  Strings names;
  for (std::size_t i = 0; i < woken.size(); ++i) {
    const std::string name = woken[i].name;
    names.push_back(name);
    const Summary summary = bench.reconcile(name);
    std::ranges::copy(queue.record(bench.state(), "default", name, summary.blocked_reasons), std::back_inserter(woken));
  }
  return names;
}

}  // namespace

TEST(Queue, AFreedSlotCostsTheSameChangesHoweverManyJobsWait) {
  const std::int64_t changes = changes_for_a_freed_slot(3);

  EXPECT_LE(changes, 30);
  EXPECT_EQ(changes_for_a_freed_slot(60), changes);
}

TEST(Queue, RoomIsOfferedDownTheLineUntilItIsGone) {
  FullNode node;
  apply_job(node.bench, "a", 3000);
  apply_job(node.bench, "b", 3000);
  apply_job(node.bench, "c", 500);
  apply_job(node.bench, "d", 500);
  apply_job(node.bench, "e", 500);

  node.finish("first");

  EXPECT_THAT(node.running(), ElementsAre("a", "c", "d"));  // 3 + 0.5 + 0.5 of 4 CPUs
}

TEST(Queue, OrderHoldsAcrossLines) {
  FullNode node;
  apply_job(node.bench, "elsewhere", 2000, "placement: {nodes: [n9]}");
  apply_job(node.bench, "a", 2000);
  apply_job(node.bench, "b", 2000);
  apply_job(node.bench, "c", 2000, "placement: {nodes: [n1]}");

  node.finish("first");
  EXPECT_THAT(node.running(), ElementsAre("a", "b"));
  node.finish("a");
  EXPECT_THAT(node.running(), ElementsAre("b", "c"));
}

TEST(Queue, AJobThatAnAntiAffinityKeepsAwayHoldsUpNoOther) {
  FullNode node;
  node.bench.apply("picky", "placement: {affinity: ['app!=job-shunned']}");
  apply_job(node.bench, "shunned", 1000);
  apply_job(node.bench, "welcome", 1000);

  node.finish("first");

  EXPECT_THAT(node.running(), ElementsAre("welcome"));
}

TEST(Queue, ANewNodeShowsInTheStatusOfEveryJobThatStillWaits) {
  FullNode node;
  for (const char* name : {"a", "b", "c"}) apply_job(node.bench, name, 4000);

  node.bench.nodes(1);
  node.bench.loop.run_for(10ms);

  EXPECT_THAT(node.running(), ElementsAre("a", "first"));
  EXPECT_EQ(node.bench.state().get<Job>("default", "c")->status.message,
            "No room for 1: 2 nodes have less than 4 CPU free.");
}

TEST(Queue, AnEventWakesOnlyThoseThatItCouldHelp) {
  FullNode node;
  Workbench& bench = node.bench;
  for (const auto& [name, cpu_millis] : {std::pair("a", 2000), {"b", 2000}, {"c", 3000}, {"d", 1000}, {"e", 1500}})
    apply_job(bench, name, cpu_millis);
  bench.apply("large", "", "resources: {requests: {cpu: 9}}");
  bench.apply("secretive", "", "envFrom: [{secretRef: {name: absent}}]");
  SchedulingQueue queue;
  for (const ObjectPtr& workload : bench.state().list(Workload::info()))
    follow(bench, queue, {{.name = workload->meta.name}});

  EXPECT_THAT(queue.wake(ClusterEvent::neighbour_arrived), IsEmpty());
  // Once a is refused, so would b and c be. Once d is, so would e be.
  EXPECT_THAT(follow(bench, queue, queue.wake(ClusterEvent::room_freed)), ElementsAre("large", "job-a", "job-d"));
  EXPECT_THAT(follow(bench, queue, queue.wake(ClusterEvent::object_changed)),
              ElementsAre("large", "secretive", "job-a", "job-d"));
  EXPECT_THAT(queue.wake(ClusterEvent::rules_changed), SizeIs(7));
}

}  // namespace drover
