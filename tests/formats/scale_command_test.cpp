#include "formats/commands/scale_command.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Each item as JSON, or the error.
std::string told(const Result<std::vector<ScaleItem>>& items) { return items ? encode(*items) : items.error().message; }

std::string from_words(const Strings& words) { return told(read_scale_words(words).map(&ScaleWords::items)); }

std::string from_file(std::string_view text) { return told(read_scale_file(text, "scale.yml")); }

TEST(ScaleWords, ItemsEndAtASemicolonHoweverTheShellCutThem) {
  const std::string two = R"([{"filters":["a==1"],"number":5},{"filters":["a==2"],"number":-5}])";
  EXPECT_EQ(from_words({"-f", "a==1", "-n", "5", ";", "-f", "a==2", "-n", "-5"}), two);
  EXPECT_EQ(from_words({"-f", "a==1", "-n", "5;-f", "a==2", "-n", "-5"}), two);
  EXPECT_EQ(from_words({"-fa==1", "-n=+5;", "--filter=a==2", "--number", "-5"}), two);
  EXPECT_EQ(from_words({"-f a==1 -n 5;-f a==2 -n -5"}), two);
}

TEST(ScaleWords, AVariableKeepsItsSemicolonsAndSpaces) {
  const Result<ScaleWords> read = read_scale_words({"-f", "a==1", "-e", "A=x; y;", "--wait", "-n", "1"});
  ASSERT_TRUE(read);
  EXPECT_THAT(read->items.at(0).env, ElementsAre("A=x; y;"));
  EXPECT_THAT(read->rest, ElementsAre("--wait"));
}

TEST(ScaleWords, AnIncompleteItemIsNamed) {
  EXPECT_THAT(from_words({"-f", "a==1", "-n", "1", ";", "-n", "2"}), HasSubstr("item 2: say what to scale"));
  EXPECT_THAT(from_words({"-f", "a==1", "-n", "1", "-f", "a==2", "-n", "2"}), HasSubstr("-n is given twice"));
  EXPECT_THAT(from_words({"-f", "a==1", "-n"}), HasSubstr("-n needs a value"));
}

TEST(ScaleFile, ReadsAsTheSameWordsAndBodyDoAndKeepsTheItemsOrder) {
  const std::string words = from_words({"-f z==1 -n 2 -l tier=007 -e A=no; -f a==1 -n -2"});
  ASSERT_THAT(words, HasSubstr(R"("tier":"007")"));
  for (const char* labels : {"[tier=007]", "{tier: 007}"}) {
    EXPECT_EQ(
        from_file(fmt::format("version: v1\nitems:\n  z: {{filters: [z==1], number: 2, envs: [A=no], labels: {}}}\n"
                              "  a: {{filters: [a==1], number: -2}}",
                              labels)),
        words);
  }
  const Result<json::object> body = parse_json_object(R"({"Items": [
      {"Filters": ["z==1"], "Number": 2, "ENVs": ["A=no"], "Labels": {"tier": "007"}},
      {"Filters": ["a==1"], "Number": -2, "ENVs": null, "Labels": null}]})");
  EXPECT_EQ(told(body.and_then(read_scale_body)), words);
}

TEST(ScaleFile, AFaultHasItsPlace) {
  EXPECT_THAT(from_file(""), HasSubstr("scale.yml:1:1: a scale file is one document"));
  EXPECT_THAT(from_file("items: {}\nversion: v2"), HasSubstr("scale.yml:2:"));
  EXPECT_THAT(from_file("version: v1\nitems:\n  up:\n    filters: [a==1]\n    number: few"), HasSubstr("scale.yml:5:"));
  EXPECT_THAT(from_file("version: v1\nitems:\n  up:\n    filters: [a==1]\n    number: 1\n    envs: [PRIORITY=x]"),
              HasSubstr("scale.yml:6:"));
}

TEST(ScaleFile, AFieldGivenUnderTwoSpellingsIsRefused) {
  EXPECT_THAT(from_file("version: v1\nitems:\n  up: {filters: [a==1], number: 1, env: [A=1], envs: [B=2]}"),
              HasSubstr("twice"));
}

}  // namespace
}  // namespace drover
