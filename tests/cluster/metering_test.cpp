#include "cluster/metering.hpp"

#include <cmath>
#include <numbers>

#include "cluster/deletion.hpp"
#include "state/indexes/usage.hpp"
#include "state/usage_report.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

/// A service whose replicas request one core each, on a cluster with room for them.
class MeteredService {
 public:
  MeteredService() { bench.nodes(2); }

  void scale(int replicas) {
    bench.apply("web", fmt::format("replicas: {}", replicas), "resources: {requests: {cpu: 1}}");
    bench.settle("web");
  }

  void run(int replicas, Duration duration) {
    scale(replicas);
    bench.loop.run_for(duration);
  }

  double core_hours(Duration since, Duration until = 0s) const {
    const std::vector<AccountUsage> accounts = usage_between(bench.state(), now() - since, now() - until);
    return accounts.empty() ? 0 : accounts.front().used.cpu / 3600;
  }

  double decayed_core_hours() const { return decayed_usage(bench.state(), "default", now()).cpu / 3600; }
  Time now() const { return bench.loop.now(); }

  Workbench bench;
};

}  // namespace

TEST(Metering, CountsRunningReplicasWithNoWriteAndKeepsThemOverARestart) {
  MeteredService service;
  service.run(3, 1s);
  const std::int64_t version = service.bench.cluster().revision();
  service.bench.loop.run_for(100h - 1s);
  EXPECT_EQ(service.bench.cluster().revision(), version);
  EXPECT_NEAR(service.core_hours(30 * 24h), 300, 0.01);

  service.run(0, 5h);
  service.bench.reopen();
  EXPECT_NEAR(service.core_hours(30 * 24h), 300, 0.01);
  EXPECT_NEAR(service.core_hours(55h), 150, 0.01);
  EXPECT_NEAR(service.core_hours(55h, 45h), 30, 0.01);
  EXPECT_EQ(service.core_hours(4h), 0);
}

TEST(Metering, HalvesPastUsageEachWeekHoweverOftenTheMeterIsRead) {
  MeteredService service;
  service.run(2, usage_half_life);
  // The integral of 2 cores over one half-life.
  const double after_a_week = 2 * 168 * 0.5 / std::numbers::ln2;
  EXPECT_NEAR(service.decayed_core_hours(), after_a_week, 0.01);

  for (int day = 0; day < 7; ++day) {
    service.scale(1);
    service.run(0, 24h);
  }
  EXPECT_NEAR(service.decayed_core_hours(), after_a_week / 2, 0.01);
}

TEST(Metering, JoinsOldHoursIntoDaysAndDropsThemInTheEnd) {
  MeteredService service;
  for (int hour = 0; hour < 240; ++hour) service.run(1 + (hour % 2), 1h);
  const auto spans = [&] { return service.bench.state().index<UsageHistoryIndex>().spans(); };
  EXPECT_LE(spans(), 48 + 12);
  EXPECT_NEAR(service.core_hours(240h), 360, 0.01);

  service.run(0, usage_retention + 48h);
  service.run(1, 2h);
  service.scale(0);
  EXPECT_LE(spans(), 2);
  EXPECT_NEAR(service.core_hours(usage_retention), 2, 0.01);
}

TEST(Metering, StopsAtAForcedDeletionAndWhileANodeIsLost) {
  MeteredService service;
  service.run(2, 1h);
  service.bench.lose("n1").loop.run_for(1h);
  EXPECT_NEAR(service.core_hours(2h), 3, 0.01);

  service.bench.change([&](Transaction& transaction) {
    must(delete_object(transaction, service.bench.workload("web"), {.force = true}));
  });
  service.bench.loop.run_for(1h);
  EXPECT_NEAR(service.core_hours(3h), 3, 0.01);
}

TEST(Metering, BeginsWithTheReplicasOfAStoreThatHasNoMeters) {
  MeteredService service;
  service.run(2, 1h);
  service.bench.change([](Transaction& transaction) {
    for (const ObjectPtr& meter : transaction.state().list(UsageMeter::info())) transaction.erase(*meter);
  });
  service.bench.loop.run_for(3h);
  EXPECT_NEAR(service.core_hours(24h), 6, 0.01);
}

TEST(Metering, DropsTheOldestRecordsAtItsBounds) {
  MeteredService service;
  const Time start = service.now();
  service.bench.change([&](Transaction& transaction) {
    for (std::int64_t number = 0; number < static_cast<std::int64_t>(most_usage_accounts); ++number) {
      UsageMeter meter;
      meter.ns = "gone";
      meter.user = std::to_string(number);
      meter.meta.name = UsageMeter::name_for(meter.ns, meter.user);
      meter.read_at = start - 24h + (number * 1s);
      transaction.create(std::move(meter));
    }
    UsageHistory history;
    history.meta.name = UsageMeter::name_for("gone", "1");
    history.spans.assign(most_usage_spans, {start - 2h, start - 1h, {.replicas = 1}});
    transaction.create(std::move(history));
  });

  service.run(1, 3h);
  service.scale(0);

  const State& state = service.bench.state();
  EXPECT_EQ(state.count(UsageMeter::info()), most_usage_accounts);
  EXPECT_EQ(state.index<UsageMeterIndex>().find("gone", "0"), nullptr);
  EXPECT_LE(state.index<UsageHistoryIndex>().spans(), most_usage_spans);
  EXPECT_NEAR(service.core_hours(3h), 3, 0.01);
}

}  // namespace drover
