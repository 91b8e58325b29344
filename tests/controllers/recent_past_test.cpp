#include "controllers/history/recent_past.hpp"

#include "dispatcher/dispatcher.hpp"
#include "support/expect.hpp"
#include "support/workbench.hpp"

namespace drover {

TEST(RecentPast, ThinsABusyDayButKeepsItsStartAndItsLatestChanges) {
  Workbench bench;
  Dispatcher nodes(bench.cluster());
  const RecentPast past(bench.cluster(), nodes);
  bench.apply("web", "replicas: 0");
  constexpr std::int64_t changes = 2000;
  for (std::int64_t count = 1; count <= changes; ++count) {
    bench.loop.run_for(1min);
    bench.change([&](Transaction& transaction) {
      transaction.edit(bench.workload("web"), [&](Workload& next) { next.status.desired = count; });
    });
  }

  const std::vector<PastSample>& counts = past.of(bench.workload("web"))->counts;
  ASSERT_THAT(counts, SizeIs(360));
  const Time day_start = bench.loop.now() - RecentPast::length;
  EXPECT_LE(counts[0].time, day_start);
  EXPECT_GE(counts[1].time, day_start);
  for (std::size_t i = 1; i < counts.size(); ++i) EXPECT_LT(counts[i].time - counts[i - 1].time, 30min);
  EXPECT_EQ(counts[counts.size() - 10].second, changes - 9);
}

TEST(RecentPast, ForgetsTheWorkloadThatChangedLongestAgoOnceItIsFull) {
  Workbench bench;
  Dispatcher nodes(bench.cluster());
  RecentPast past(bench.cluster(), nodes);
  const auto workload_numbered = [](std::size_t number) {
    auto workload = std::make_shared<Workload>();
    workload->meta.uid = std::to_string(number);
    workload->status.desired = 1;
    return workload;
  };
  constexpr std::size_t count = 50'000;
  for (std::size_t number = 0; number < count; ++number) past.changed({nullptr, workload_numbered(number)});

  std::size_t bytes = 0;
  for (std::size_t number = 0; number < count; ++number) {
    if (const WorkloadPast* kept = past.of(*workload_numbered(number))) bytes += kept->bytes();
  }
  EXPECT_LE(bytes, RecentPast::most_bytes_for_workloads);
  EXPECT_EQ(past.of(*workload_numbered(0)), nullptr);
  EXPECT_NE(past.of(*workload_numbered(count - 1)), nullptr);
}

}  // namespace drover
