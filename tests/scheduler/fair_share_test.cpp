#include "controllers/controller.hpp"
#include "scheduler/timeline.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

struct LabGroup {
  std::string ns;
  std::int64_t weight;
  /// The CPUs of its Jobs, which it draws from at random.
  std::vector<std::int64_t> sizes;
};

/// Four nodes of 4 CPUs. The control loop runs, and the test plays nodes on which each Job takes some seconds.
class BusyLab {
 public:
  BusyLab(std::vector<LabGroup> groups, bool has_limits) : groups_(std::move(groups)), has_limits_(has_limits) {
    bench_.nodes(4);
    for (const LabGroup& group : groups_) {
      apply(fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}", group.ns));
      apply(
          fmt::format("{{apiVersion: drover.dev/v1, kind: Quota, metadata: {{name: share, namespace: {}}}, spec: "
                      "{{weight: {}}}}}",
                      group.ns, group.weight));
    }
  }

  /// Keeps Jobs of every group waiting all the while. Gives by namespace the part of the cluster that it has had.
  NameMap<double> run_for(Duration length) {
    NameMap<double> parts;
    for (Duration passed{}; passed < length; passed += tick) {
      for (const LabGroup& group : groups_) top_up(group);
      for (const Phase phase : {Phase::succeeded, Phase::stopped}) {
        end_due_runs(phase);
        bench_.loop.run_for(tick / 2);
      }
      for (const LabGroup& group : groups_)
        parts[group.ns] += static_cast<double>(bench_.state().used_in(group.ns).cpu_millis) / 16'000 /
                           static_cast<double>(length / tick);
    }
    return parts;
  }

 private:
  static constexpr Duration tick = 100ms;

  void apply(const std::string& document) { must(bench_.try_apply({yaml(document).as_object()})); }

  void top_up(const LabGroup& group) {
    const auto is_waiting = [](const ObjectPtr& job) { return job->as<Job>()->status.phase <= JobPhase::queued; };
    for (auto count = std::ranges::count_if(bench_.state().list(Job::info(), group.ns), is_waiting); count < 12;
         ++count) {
      const std::string name = fmt::format("j{}", lengths_.size());
      const Duration length = lengths_["job-" + name] = Duration(2000 + random_.below(8000));
      apply(fmt::format(
          "{{apiVersion: drover.dev/v1, kind: Job, metadata: {{name: {}, namespace: {}}}, spec: {{deleteAfter: 1s, "
          "{}template: {{containers: [{{name: main, image: app, resources: {{requests: {{cpu: {}}}}}}}]}}}}}}",
          name, group.ns, has_limits_ ? fmt::format("timeLimit: {}s, ", (length / 1s) + 2) : "",
          group.sizes[random_.below(group.sizes.size())]));
    }
  }

  void end_due_runs(Phase phase) {
    for (const ObjectPtr& object : bench_.state().list(Replica::info())) {
      const Replica& replica = *object->as<Replica>();
      if (!replica.is_placed() || replica.is_idle() || replica.status.phase == phase) continue;
      const bool is_due = phase == Phase::stopped
                              ? replica.is_terminating()
                              : !replica.is_stopping() &&
                                    replica.spec.run->started + lengths_.at(replica.owner()->name) <= bench_.loop.now();
      if (is_due) bench_.report(replica, {.phase = phase, .containers = {{"main", "id"}}});
    }
  }

  std::vector<LabGroup> groups_;
  bool has_limits_;
  Random random_{7};
  /// By the workload's name.
  NameMap<Duration> lengths_;
  Workbench bench_;
  Controller controller_{bench_.cluster()};
};

/// Gives the utilisation.
double expect_shares_by_weight(const std::vector<LabGroup>& groups, bool has_limits) {
  const NameMap<double> parts = BusyLab(groups, has_limits).run_for(3min);
  double used = 0;
  double weights = 0;
  for (const LabGroup& group : groups) {
    used += parts.at(group.ns);
    weights += static_cast<double>(group.weight);
  }
  for (const LabGroup& group : groups) {
    const double due = static_cast<double>(group.weight) / weights;
    EXPECT_NEAR(parts.at(group.ns) / used, due, due * 0.05) << group.ns;
  }
  return used;
}

}  // namespace

TEST(FairShare, SharesOfMixedJobsFollowTheWeights) {
  const std::vector<std::int64_t> mixed{1, 1, 1, 1, 2, 2, 4};
  const std::vector<LabGroup> groups{{"one", 1, mixed}, {"two", 2, mixed}, {"three", 3, mixed}};

  const double without_limits = expect_shares_by_weight(groups, false);
  const double with_limits = expect_shares_by_weight(groups, true);

  EXPECT_GT(without_limits, 0.8);
  EXPECT_GT(with_limits, without_limits);
}

TEST(FairShare, AGroupWithOnlyLargeJobsGetsItsShareBesideSmallOnes) {
  for (const bool has_limits : {false, true})
    expect_shares_by_weight({{"large", 1, {4}}, {"small", 1, {1}}}, has_limits);
}

TEST(Timeline, TheEarliestRoomIsFreeForTheWholeLength) {
  const Time now = Time() + 1h;
  Timeline node(now, {4});
  node.add(now, now + 1min, {3}, -1);
  node.add(now + 3min, now + 5min, {4}, -1);

  EXPECT_EQ(node.earliest(now, 3min, {1}, 1), now);
  EXPECT_EQ(node.earliest(now, 2min, {1}, 2), now + 1min);
  EXPECT_EQ(node.earliest(now + 90s, 2min, {1}, 2), now + 5min);
  EXPECT_EQ(node.earliest(now, Duration::max(), {1}, 1), now + 5min);
  EXPECT_EQ(node.earliest(now, 1s, {5}, 1), std::nullopt);
}

}  // namespace drover
