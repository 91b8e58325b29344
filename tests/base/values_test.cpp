#include "base/encoding.hpp"
#include "base/quantity.hpp"
#include "base/subnet.hpp"
#include "base/time.hpp"
#include "support/expect.hpp"

namespace drover {

TEST(Duration, ReadsEveryUnitAndPrintsWhatItReads) {
  EXPECT_EQ(must(parse_duration("1h30m")), 90min);
  EXPECT_EQ(must(parse_duration("1.5s")), 1500ms);
  EXPECT_EQ(must(parse_duration("0")), 0ms);
  EXPECT_EQ(format_duration(must(parse_duration("2d3h4m5s6ms"))), "2d3h4m5s6ms");
}

TEST(Duration, RefusesWhatIsNotOne) {
  for (const char* text : {"", "10", "s", "-1s", "1w", "1 s", "infs", "1s5"}) {
    EXPECT_THAT(error_of(parse_duration(text)), HasSubstr("is not a duration")) << text;
  }
  EXPECT_THAT(error_of(parse_duration("99999999999999999999d")), HasSubstr("longer than the limit"));
}

TEST(Time, KeepsMillisecondsAndReadsAnyZone) {
  EXPECT_EQ(format_time(must(parse_time("2030-01-31T13:00:00.123456789+01:00"))), "2030-01-31T12:00:00.123Z");
  EXPECT_EQ(must(parse_time("0001-01-01T00:00:00Z")), Time());
  EXPECT_THAT(error_of(parse_time("infinite-future")), HasSubstr("is not a time"));
}

TEST(BackOff, DoublesUpToItsLimitWithoutOverflowing) {
  EXPECT_EQ(back_off(100ms, 3, 1min), 800ms);
  EXPECT_EQ(back_off(100ms, 1'000'000, 1min), 1min);
}

TEST(Quantity, ReadsKubernetesNotationAndKeepsTheSpelling) {
  EXPECT_EQ(must(Quantity::parse("250m")).millis(), 250);
  EXPECT_EQ(must(Quantity::parse("0.1")).millis(), 100);
  EXPECT_EQ(must(Quantity::parse("1.5Gi")).whole(), 1'610'612'736);
  EXPECT_EQ(must(Quantity::parse("1e3")).whole(), 1000);
  EXPECT_EQ(must(Quantity::parse("0.00001")).millis(), 1);
  EXPECT_EQ(must(Quantity::parse("1024Mi")).text(), "1024Mi");
  EXPECT_EQ(Quantity::of_bytes(3 << 20).text(), "3Mi");
  for (const char* text : {"", "Mi", "64MB", "-1", "nan", "1025Ti"}) EXPECT_FALSE(Quantity::parse(text)) << text;
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string_view> fields{"replicas", "floor", "id"};
  EXPECT_EQ(suggestion("Replcas", fields), R"(; did you mean "replicas"?)");
  EXPECT_EQ(suggestion("xy", fields), "");
}

TEST(Text, PrintableEscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\né\xff\xc2\x9b"), R"(a\x1b[2J\né\xff\xc2\x9b)");
}

TEST(Text, Utf8IsCheckedForOverlongFormsAndSurrogates) {
  EXPECT_TRUE(is_utf8("aé€😀"));
  for (const char* bytes : {"\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"})
    EXPECT_FALSE(is_utf8(bytes));
}

TEST(Encoding, HashIsSha256SoThatStoredNamesNeverChange) { EXPECT_EQ(short_hash("abc", 12), "ba7816bf8f01"); }

TEST(Json, MergePatchFollowsTheRfc) {
  json::value target = yaml("{a: {b: 1, c: 2}, d: [1, 2], e: text}");
  merge_patch(target, yaml("{a: {b: null, x: 3}, d: [3], e: {f: null}}"));
  EXPECT_EQ(target, yaml("{a: {c: 2, x: 3}, d: [3], e: {}}"));
}

TEST(Json, WritesWholeFractionsPlainlyAndMendsBrokenText) {
  EXPECT_EQ(to_json(json::array{100.0, 0.5, "\"\\\t\xff"}), R"([100,0.5,"\"\\\u0009\ufffd"])");
}

TEST(Subnet, ReadsOnlyAWholeBlock) {
  const Subnet range = must(Subnet::parse("10.208.0.0/12"));
  EXPECT_EQ(range.at(range.size() - 1).text(), "10.223.255.255");
  EXPECT_FALSE(range.contains(must(Ipv4::parse("10.224.0.0"))) || range.contains(must(Ipv4::parse("10.207.255.255"))));
  EXPECT_TRUE(range.overlaps(must(Subnet::parse("10.0.0.0/8"))) &&
              range.overlaps(must(Subnet::parse("10.209.3.0/24"))));
  EXPECT_THAT(error_of(Subnet::parse("10.209.0.0/12")), HasSubstr("in the middle of 10.208.0.0/12"));
  for (const char* bad : {"10.208.0.0", "10.208.0/12", "10.208.0.0/33", "fd00::/8", "10.208.0.0/12 "})
    EXPECT_FALSE(Subnet::parse(bad)) << bad;
}

}  // namespace drover
