#include "controllers/hooks/hooks.hpp"

#include "cluster/deletion.hpp"
#include "controllers/controller.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

constexpr std::string_view with_hook = "stop: {hook: 'ops.invalid/stop?key=secret', wait: 30s, timeout: 7s}";

/// One node, the control loop, and a hook that only takes notes.
class StopHook : public testing::Test {
 protected:
  StopHook() { start_loops(); }

  void start_loops() {
    controller.emplace(bench.cluster());
    hooks.emplace(bench.cluster(), [this](const HookUrl& /*url*/, std::string body, HookReply /*reply*/) {
      return hear(std::move(body));
    });
  }

  Task<Result<std::string>> hear(std::string body) {
    last_body = must(parse_json(body));
    heard.push_back(Peek(last_body)["Action"].text());
    co_await sleep(delay);
    if (refusals-- > 0) co_return fail(Code::failed, "it answered 503");
    co_return "";
  }

  /// Gives the name of its first replica.
  std::string run_web(std::string_view spec = "replicas: 1") {
    bench.nodes(1).apply("web", fmt::format("{}, {}", spec, with_hook), "resources: {requests: {cpu: 1}}");
    bench.settle("web");
    return bench.replicas("web")[0]->meta.name;
  }

  void scale_to_zero() { bench.apply("web", fmt::format("replicas: 0, {}", with_hook)); }
  const Replica* replica(const std::string& name) const { return bench.state().get<Replica>("default", name); }

  /// The whole path, from the moment at which the stop begins.
  void expect_every_step(const std::string& name) {
    bench.loop.run_for(29s);
    EXPECT_THAT(heard, ElementsAre("PRE_STOP"));
    EXPECT_FALSE(replica(name)->is_ready());
    EXPECT_FALSE(replica(name)->is_terminating());

    bench.loop.run_for(2s);
    ASSERT_TRUE(replica(name)->is_terminating());
    EXPECT_EQ(replica(name)->spec.stop->policy.timeout, 7s);
    EXPECT_THAT(heard, ElementsAre("PRE_STOP"));

    bench.report(*replica(name), {Phase::stopped});
    bench.loop.run_for(1s);
    EXPECT_THAT(heard, ElementsAre("PRE_STOP", "POST_STOP"));
    EXPECT_EQ(replica(name), nullptr);
  }

  Workbench bench;
  Strings heard;
  json::value last_body;
  Duration delay = 10ms;
  std::int64_t refusals = 0;
  std::optional<Controller> controller;
  std::optional<Hooks> hooks;
};

}  // namespace

TEST_F(StopHook, ScalingDownAnnouncesWaitsTerminatesAndReports) {
  const std::string name = run_web();
  const std::string id = replica(name)->docker_id("main");

  scale_to_zero();

  expect_every_step(name);
  EXPECT_EQ(Peek(last_body.at("Containers").at(0))["Id"].text(), id);
  EXPECT_THAT(bench.events("web", "HookFailed"), IsEmpty());
}

TEST_F(StopHook, DeletingTakesTheSamePath) {
  const std::string name = run_web();
  bench.change([&](Transaction& transaction) { must(delete_object(transaction, bench.workload("web"))); });
  expect_every_step(name);
}

TEST_F(StopHook, SeizingTakesTheSamePath) {
  const std::string name = run_web();
  bench.apply("urgent", "priority: 1", "resources: {requests: {cpu: 4}}");
  expect_every_step(name);
}

TEST_F(StopHook, ARolloutTakesTheSamePath) {
  const std::string name = run_web();
  bench.apply("web", with_hook, "image: newer");
  bench.nodes_comply();
  expect_every_step(name);
}

TEST_F(StopHook, ADrainTakesTheSamePath) {
  const std::string name = run_web();
  bench.nodes(1).patch_node("n1", "spec: {availability: draining}").settle("web");
  expect_every_step(name);
}

TEST_F(StopHook, TheEndOfASliceTakesTheSamePath) {
  const std::string name = run_web("timeSlice: 1m");
  bench.loop.run_for(1min);
  expect_every_step(name);
}

TEST_F(StopHook, ReplicasThatStopTogetherShareOneRequest) {
  run_web("replicas: 3");
  scale_to_zero();
  bench.loop.run_for(1s);

  EXPECT_THAT(heard, ElementsAre("PRE_STOP"));
  EXPECT_THAT(last_body.at("Containers").as_array(), SizeIs(3));
}

TEST_F(StopHook, AFailedTryIsRepeatedAndTheWaitCountsFromTheOneThatWorks) {
  const std::string name = run_web();
  std::tie(refusals, delay) = std::pair(1, 1s);

  scale_to_zero();

  bench.loop.run_for(32s);  // two tries of 1s, a pause between them, and the wait
  EXPECT_FALSE(replica(name)->is_terminating());
  bench.loop.run_for(1s);
  EXPECT_TRUE(replica(name)->is_terminating());
  EXPECT_THAT(heard, ElementsAre("PRE_STOP", "PRE_STOP"));
  EXPECT_THAT(bench.events("web", "HookFailed"), IsEmpty());
}

TEST_F(StopHook, ADeadOneIsTriedThriceAndReportedWithoutItsKey) {
  const std::string name = run_web();
  refusals = 100;

  scale_to_zero();

  bench.loop.run_for(30s);
  EXPECT_TRUE(replica(name)->is_terminating());
  EXPECT_THAT(heard, ElementsAre("PRE_STOP", "PRE_STOP", "PRE_STOP"));
  EXPECT_THAT(bench.events("web", "HookFailed"), ElementsAre(AllOf(HasSubstr("ops.invalid did not take PRE_STOP"),
                                                                   HasSubstr("503"), Not(HasSubstr("secret")))));
}

TEST_F(StopHook, OneThatNeverAnswersHoldsUpNeitherTheStopNorTheClaimant) {
  const std::string name = run_web();
  delay = 24h;

  bench.apply("urgent", "priority: 1", "resources: {requests: {cpu: 4}}");

  bench.loop.run_for(30s);
  ASSERT_TRUE(replica(name)->is_terminating());
  bench.report(*replica(name), {Phase::stopped});
  bench.loop.run_for(10ms);
  EXPECT_TRUE(bench.replicas("urgent")[0]->is_assigned());
  bench.loop.run_for(hook_patience);
  EXPECT_EQ(replica(name), nullptr);
  EXPECT_THAT(bench.events("web", "HookFailed"), UnorderedElementsAre(HasSubstr("PRE_STOP"), HasSubstr("POST_STOP")));
}

TEST_F(StopHook, AStepThatARestartCutsOffIsDoneAgain) {
  const std::string name = run_web();
  delay = 1s;
  scale_to_zero();
  bench.loop.run_for(500ms);
  ASSERT_THAT(std::exchange(heard, {}), ElementsAre("PRE_STOP"));

  hooks.reset();
  controller.reset();
  bench.reopen();
  delay = 10ms;
  start_loops();

  expect_every_step(name);
}

TEST_F(StopHook, AReplicaThatNeverRanIsNotAnnounced) {
  bench.nodes(1).apply("web", with_hook);
  scale_to_zero();
  bench.loop.run_for(1s);

  EXPECT_TRUE(bench.replicas("web")[0]->is_terminating());
  EXPECT_THAT(heard, IsEmpty());
}

}  // namespace drover
