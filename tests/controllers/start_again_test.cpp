#include "support/workbench.hpp"

namespace drover {
namespace {

constexpr std::string_view stop_one = "items: [{filters: [app==web], number: -1, env: [TASK_TYPE=stop]}]";
constexpr std::string_view start_one = "items: [{filters: [app==web], number: 1, env: [TASK_TYPE=start]}]";

}  // namespace

TEST(StartAgain, NotPastAtMostWhileAnotherIsStopping) {
  Workbench bench;
  bench.nodes(1).apply("web", "replicas: 2, atMost: 2");
  bench.settle("web");
  bench.scale(stop_one);
  bench.settle("web");
  bench.apply("web", "replicas: 0, atMost: 1");

  EXPECT_EQ(bench.scale(start_one).phase, ScalePhase::failed);
  bench.settle("web");
  EXPECT_EQ(bench.scale(start_one).actions.at(0).type, ScaleActionType::started);
}

TEST(StartAgain, NotWhileTheFloorHoldsUpMoreThanTheCount) {
  Workbench bench;
  bench.nodes(1).apply("web", "replicas: 2");
  bench.settle("web");
  bench.scale(stop_one);
  bench.settle("web");
  bench.apply("web", "replicas: 0, floor: 1");

  EXPECT_THAT(bench.scale(start_one).actions, IsEmpty());
}

TEST(StartAgain, OneOfAnOlderTemplateSeizesNothing) {
  Workbench bench;
  bench.nodes(1).apply("web", "", "resources: {requests: {cpu: 4}}");
  bench.settle("web");
  bench.scale(stop_one);
  bench.settle("web");
  bench.apply("offline", "priority: 9", "resources: {requests: {cpu: 3}}");
  bench.settle("offline");
  bench.apply("web", "replicas: 0", "resources: {requests: {cpu: 1}}");

  const ScaleStatus status = bench.scale(start_one);

  ASSERT_THAT(status.actions, SizeIs(1));
  EXPECT_EQ(status.actions[0].type, ScaleActionType::added);
}

TEST(StartAgain, ALateReportOfOneStopDoesNotEndTheNext) {
  Workbench bench;
  bench.nodes(1).apply("web");
  bench.settle("web");
  const std::string name = bench.replicas("web")[0]->meta.name;
  const auto replica = [&]() -> const Replica& { return *bench.state().get<Replica>("default", name); };
  bench.scale(stop_one);
  bench.settle("web");
  ReplicaStatus stopped = replica().status;
  bench.scale(start_one);
  bench.scale(stop_one);

  bench.report(replica(), stopped);
  bench.reconcile("web");
  EXPECT_FALSE(replica().is_idle());

  stopped.starts = replica().status.starts;
  bench.report(replica(), stopped);
  bench.reconcile("web");
  EXPECT_TRUE(replica().is_idle());
}

}  // namespace drover
