#include "agent/host.hpp"
#include "agent/runtime/simulated/simulated_runtime.hpp"
#include "support/workbench.hpp"

namespace drover {

TEST(Leftovers, AReplicaWithAHostPortWaitsUntilTheyHaveGone) {
  Workbench bench;
  bench.apply("plain", "", "ports: [{containerPort: 80}]");
  bench.apply("published", "", "ports: [{containerPort: 80, hostPort: 80}]");
  SimulatedRuntime engine(bench.loop);
  Host host(bench.loop, engine, {});
  const auto waits = [&](std::string_view name) {
    const auto bundle = std::make_shared<wire::Bundle>(wire::Bundle{bench.workload(name).full_template()});
    return AssignmentContext{host, {}, bundle}.must_wait_for_leftovers();
  };

  host.has_leftovers = [] { return true; };
  EXPECT_TRUE(waits("published"));
  EXPECT_FALSE(waits("plain"));
  host.has_leftovers = [] { return false; };
  EXPECT_FALSE(waits("published"));
}

}  // namespace drover
