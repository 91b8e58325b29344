#include "support/expect.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

void route(Workbench& bench, const std::string& node) {
  bench.report_node(node, [](NodeStatus& status) {
    status.network.mode = NetworkMode::routed;
    status.agent_protocol = 3;
  });
}

void serve(Workbench& bench, std::string_view app) {
  must(bench.try_apply({yaml(fmt::format("{{apiVersion: drover.dev/v1, kind: Service, metadata: {{name: {0}}}, spec: "
                                         "{{selector: {{app: {0}}}}}}}",
                                         app))
                            .as_object()}));
}

StopStep step_of(const Workbench& bench, std::string_view workload) {
  return bench.replicas(workload).at(0)->spec.stop->step;
}

TEST(Traffic, AReplicaLeavesItFirstAndItsWaitBeginsOnlyThen) {
  Workbench bench;
  route(bench.nodes(1), "n1");
  serve(bench, "web");
  for (const char* name : {"web", "unserved"}) {
    bench.apply(name, "replicas: 1, stop: {wait: 3s}");
    bench.settle(name);
    bench.apply(name, "replicas: 0, stop: {wait: 3s}");
  }
  EXPECT_EQ(step_of(bench, "unserved"), StopStep::waiting);
  EXPECT_EQ(step_of(bench, "web"), StopStep::leaving_traffic);

  // No node says that it has heard, so the step runs to its deadline.
  bench.loop.run_for(traffic_patience);
  bench.reconcile("web");
  EXPECT_EQ(step_of(bench, "web"), StopStep::waiting);
  bench.loop.run_for(3s);
  bench.reconcile("web");
  EXPECT_EQ(step_of(bench, "web"), StopStep::terminating);
}

TEST(Traffic, OnlyAReplicaOnTheClustersNetworkHasAnAddress) {
  Workbench bench;
  route(bench.nodes(1), "n1");
  bench.apply("usual");
  bench.apply("hosts", "", "docker: {HostConfig: {NetworkMode: host}}");
  bench.apply("own", "", "docker: {HostConfig: {NetworkMode: made-by-hand}}");
  EXPECT_TRUE(must(Subnet::parse("10.208.64.0/22")).contains(bench.replicas("usual").at(0)->spec.address));
  EXPECT_FALSE(bench.replicas("hosts").at(0)->spec.address);
  EXPECT_FALSE(bench.replicas("own").at(0)->spec.address);
}

}  // namespace
}  // namespace drover
