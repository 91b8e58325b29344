#include "plan/victims.hpp"

#include "support/workbench.hpp"

namespace drover {
namespace {

/// The nodes of three replicas in the order in which they go. They came to n1, n2 and n3 in turn, and n2 has other
/// work.
Strings order_under(std::string_view policy) {
  Workbench bench;
  bench.nodes(3);
  for (int count = 1; count <= 3; ++count)
    bench.apply("web", fmt::format("replicas: {}, victims: {{policy: {}}}", count, policy));
  bench.apply("other", "placement: {nodes: [n2]}");
  bench.settle_all();
  Strings nodes;
  for (const Replica* replica : in_victim_order(bench.state(), bench.workload("web")))
    nodes.push_back(replica->spec.node);
  return nodes;
}

}  // namespace

TEST(Victims, FollowThePolicy) {
  EXPECT_THAT(order_under("oldest"), ElementsAre("n1", "n2", "n3"));
  EXPECT_THAT(order_under("newest"), ElementsAre("n3", "n2", "n1"));
  EXPECT_THAT(order_under("busiestNode"), ElementsAre("n2", "n3", "n1"));
}

TEST(Victims, OutdatedTakesTheOldestRevisionFirst) {
  Workbench bench;
  bench.nodes(1);
  for (int version = 1; version <= 3; ++version) {
    bench.apply("web", "replicas: 4, victims: {policy: outdated}, rollout: {strategy: canary, steps: [{replicas: 1}]}",
                fmt::format("image: v{}", version));
    bench.settle("web");
  }
  std::vector<std::int64_t> numbers;
  for (const Replica* replica : in_victim_order(bench.state(), bench.workload("web")))
    numbers.push_back(bench.state().revision_of(*replica).revision->spec.number);
  EXPECT_THAT(numbers, ElementsAre(1, 1, 2, 3));
}

}  // namespace drover
