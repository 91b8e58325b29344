#include "state/cohorts.hpp"

#include "plan/victims.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

constexpr auto large_cohort = static_cast<std::int64_t>(Cohort::most_unindexed) + 12;

/// A workload of three ages on three unevenly loaded nodes, whose replicas are one large cohort.
void grow_unevenly(Workbench& bench, std::string_view policy) {
  bench.nodes(1).apply("other", "replicas: 25");
  for (const std::int64_t count : {std::int64_t{70}, large_cohort - 20, large_cohort}) {
    bench.apply("web", fmt::format("replicas: {}, victims: {{policy: {}}}", count, policy));
    bench.nodes(1);
  }
  bench.settle("web");
}

/// Replicas of one age on one node are as good as each other.
std::vector<std::pair<std::string, Time>> nodes_and_ages(std::span<const Replica* const> replicas) {
  std::vector<std::pair<std::string, Time>> found;
  for (const Replica* replica : replicas) found.emplace_back(replica->spec.node, replica->meta.created);
  std::ranges::sort(found);
  return found;
}

}  // namespace

TEST(Cohorts, ALargeOneGivesTheSameFirstVictimsAsSortingAll) {
  for (const char* policy : {"default", "oldest", "newest", "outdated", "busiestNode"}) {
    Workbench bench;
    grow_unevenly(bench, policy);
    const std::vector<const Replica*> all = in_victim_order(bench.state(), bench.workload("web"));
    for (const std::size_t most : {1U, 30U, 100U}) {
      EXPECT_EQ(nodes_and_ages(in_victim_order(bench.state(), bench.workload("web"), {.most = most})),
                nodes_and_ages(std::span(all).first(most)))
          << policy << ' ' << most;
    }
  }
}

TEST(Cohorts, FollowEveryStepOfARollout) {
  Workbench bench;
  const std::string spec = fmt::format("replicas: {}, rollout: {{surge: 10}}", 2 * large_cohort);
  bench.nodes(4).apply("web", spec);
  bench.settle("web");
  bench.apply("web", spec, "image: newer");

  for (int step = 0; step < 200 && bench.workload("web").status.rollout.phase == RolloutPhase::progressing; ++step) {
    const ReplicaGroup& group = bench.state().replicas_of(bench.workload("web"));
    std::set<std::string_view> replaced;
    for (const Replica* successor : group.successors) replaced.insert(successor->spec.replaces);
    std::map<ReplicaTraits, ReplicaSet> expected;
    for (const Replica* replica : group.all) {
      if (!replica->is_stopping())
        expected[ReplicaTraits::of(*replica, replaced.contains(replica->meta.name))].insert(replica);
    }
    ASSERT_EQ(group.cohorts.size(), expected.size());
    for (const auto& [traits, cohort] : group.cohorts) ASSERT_TRUE(cohort.members() == expected[traits]);
    bench.nodes_comply();
    bench.reconcile("web");
  }

  EXPECT_EQ(bench.workload("web").status.updated, 2 * large_cohort);
  for (const auto& [node, count] : bench.spread("web")) EXPECT_LE(std::abs(count - large_cohort / 2), 3) << node;
}

}  // namespace drover
