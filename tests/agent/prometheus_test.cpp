#include "agent/metrics/prometheus.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(Prometheus, AddsUpTheSeriesThatHaveTheLabels) {
  constexpr std::string_view page =
      "# HELP queue How many wait.\r\n# TYPE queue gauge\r\n"
      "queue{kind=\"mail\",note=\"a } \\\" b\",} 1.5 1700000000000\r\n"
      "queue { kind = \"mail\" }\t+2e1\r\n"
      "queue{kind=\"print\"} NaN\r\n"
      "queue_longest 99";
  const wire::Reading reading = must(read_prometheus(page, "queue", {{"kind", "mail"}}));
  EXPECT_EQ(reading.millis, 21'500);
  EXPECT_FALSE(reading.is_counter);
  EXPECT_EQ(must(read_prometheus(page, "queue", {{"note", "a } \" b"}})).millis, 1'500);
  EXPECT_EQ(error_of(read_prometheus(page, "queue", {})), "line 5 of its page gives no finite number");
  EXPECT_EQ(error_of(read_prometheus(page, "que", {})), "its page has no such series");
}

TEST(Prometheus, KnowsWhatOnlyGrows) {
  EXPECT_TRUE(must(read_prometheus("# TYPE hits_total counter\nhits_total 1", "hits_total", {})).is_counter);
  EXPECT_TRUE(must(read_prometheus("# TYPE hits counter\nhits_total 1", "hits_total", {})).is_counter);
  EXPECT_TRUE(must(read_prometheus("# TYPE wait histogram\nwait_count 1", "wait_count", {})).is_counter);
  EXPECT_FALSE(must(read_prometheus("# TYPE hit counter\nhits 1", "hits", {})).is_counter);
}

TEST(Prometheus, APageThatIsCutOffInItsLabelsIsAnError) {
  constexpr std::string_view line = R"(queue{kind="a\"b",x="1"} 1)";
  for (std::size_t length = 0; length < line.size(); ++length)
    EXPECT_FALSE(read_prometheus(std::string(line.substr(0, length)), "queue", {})) << length;
}

}  // namespace drover
