#include "controllers/workloads/rollouts.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

/// Four replicas have gone from v1 to v2, and the rollout is complete.
class AfterARollout : public testing::Test {
 protected:
  void roll_out(std::string_view policy = "") {
    const std::string spec = fmt::format("replicas: 4, rollout: {{verify: 0s, {}}}", policy);
    bench.nodes(4).apply("web", spec, "image: v1");
    bench.settle("web");
    bench.apply("web", spec, "image: v2");
    bench.settle("web");
    ASSERT_EQ(bench.workload("web").status.rollout.phase, RolloutPhase::complete);
  }

  /// The first `count` replicas that have traffic report that they are not ready.
  void report(std::size_t count, ReplicaReason reason, const std::function<void(ContainerStatus&)>& change) {
    std::vector<const Replica*> replicas = bench.replicas("web");
    std::erase_if(replicas, [](const Replica* replica) { return replica->spec.standby; });
    for (const Replica* replica : std::span(replicas).first(count)) {
      ReplicaStatus status = replica->status;
      status.ready = false;
      status.reason = reason;
      change(status.containers.at(0));
      bench.report(*replica, std::move(status));
    }
    bench.reconcile("web");
  }

  void restart_after(Duration delay, std::size_t count) {
    bench.loop.run_for(delay);
    report(count, ReplicaReason::none, [&](ContainerStatus& container) {
      ++container.restarts;
      container.started = bench.loop.now();
    });
    bench.nodes_comply();
  }

  std::string image_in_the_end() {
    bench.loop.run_for(5s);
    bench.settle("web");
    return bench.workload("web").spec.replica_template.containers.at(0).image;
  }

  Workbench bench;
};

}  // namespace

TEST_F(AfterARollout, HalfOfTheReplicasDyingTwiceRollsItBack) {
  roll_out();
  restart_after(1min, 2);
  EXPECT_EQ(image_in_the_end(), "v2");
  restart_after(1min, 2);
  EXPECT_EQ(image_in_the_end(), "v1");
  EXPECT_EQ(bench.workload("web").status.ready, 4);
  EXPECT_THAT(bench.events("web", "RolloutFailed"), ElementsAre(HasSubstr("restarted 4 times")));
}

TEST_F(AfterARollout, OneBadNodeOrARebootOfAllRollsNothingBack) {
  roll_out();
  restart_after(10s, 4);
  for (int i = 0; i < 3; ++i) restart_after(10s, 1);
  EXPECT_EQ(image_in_the_end(), "v2");
}

TEST_F(AfterARollout, NothingIsRolledBackOnceTheWatchIsOver) {
  roll_out();
  restart_after(4min, 4);
  restart_after(61s, 4);
  EXPECT_EQ(image_in_the_end(), "v2");
  EXPECT_FALSE(bench.workload("web").status.rollout.watch);
}

TEST_F(AfterARollout, AMinuteOfFailedChecksRollsItBackAndAShorterSpellDoesNot) {
  roll_out();
  const auto fail_checks_for = [&](Duration length) {
    report(4, ReplicaReason::not_ready, [](ContainerStatus& container) { container.ready = false; });
    bench.loop.run_for(length);
    bench.reconcile("web");
  };
  fail_checks_for(50s);
  EXPECT_EQ(image_in_the_end(), "v2");
  fail_checks_for(50s);
  EXPECT_EQ(image_in_the_end(), "v2");
  fail_checks_for(60s);
  EXPECT_EQ(image_in_the_end(), "v1");
}

TEST_F(AfterARollout, AnExitThatIsNotRestartedRollsItBackAtOnce) {
  roll_out();
  report(2, ReplicaReason::exited, [](ContainerStatus& container) {
    container.running = false;
    container.has_ended = true;
    container.exit_code = 1;
  });
  EXPECT_EQ(image_in_the_end(), "v1");
}

TEST_F(AfterARollout, ABlueGreenSwitchesBackToTheSetThatItKept) {
  roll_out("strategy: blueGreen");
  Strings kept;
  for (const Replica* spare : bench.state().replicas_of(bench.workload("web")).standby)
    kept.push_back(spare->meta.name);
  restart_after(1min, 4);
  restart_after(1min, 4);
  EXPECT_EQ(image_in_the_end(), "v1");
  Strings serving;
  for (const Replica* replica : bench.replicas("web")) {
    if (replica->is_ready()) serving.push_back(replica->meta.name);
  }
  EXPECT_THAT(serving, SizeIs(4));
  EXPECT_EQ(serving, kept);
}

TEST_F(AfterARollout, OnFailurePauseLeavesItForUndo) {
  roll_out("onFailure: pause");
  restart_after(1min, 4);
  restart_after(1min, 4);
  EXPECT_EQ(image_in_the_end(), "v2");
  EXPECT_EQ(bench.workload("web").status.rollout.phase, RolloutPhase::failed);
  bench.change([&](Transaction& transaction) { must(undo_rollout(transaction, bench.workload("web"), std::nullopt)); });
  EXPECT_EQ(image_in_the_end(), "v1");
}

}  // namespace drover
