#include <rapidcheck.h>

#include "support/expect.hpp"

namespace drover {
namespace {

std::string yaml_error(std::string_view text) { return error_of(parse_yaml(text, "f")); }

}  // namespace

TEST(Yaml, ASchemaDecidesWhatAPlainScalarIs) {
  const json::value schema =
      yaml(R"({properties: {text: {items: {type: string}}, flag: {type: boolean}, mode: {format: file-mode}}})");
  const auto nodes =
      must(parse_yaml("{text: [007, no, 1.10, 0x1F, true], flag: no, mode: 0644, free: [no, 010, 1.5, '1', ~]}", "f"));

  EXPECT_EQ(to_json(yaml_to_json(*nodes.at(0), Peek(schema))),
            R"({"text":["007","no","1.10","0x1F","true"],"flag":false,"mode":420,"free":["no",10,1.5,"1",null]})");
}

TEST(Yaml, OwnKeysWinOverMergedOnesAndEarlierMergesOverLater) {
  const json::value merged =
      yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: &c {w: 3}\nall: {<<: [*a, *b], x: 0, <<: *c}");
  EXPECT_EQ(merged.at("all"), yaml("{x: 0, y: 1, z: 2, w: 3}"));
}

TEST(Yaml, FaultsHaveTheirPlace) {
  EXPECT_EQ(yaml_error("a: 1\nb: 2\na: 3"), R"(f:3:1: the key "a" already stands on line 1)");
  EXPECT_EQ(yaml_error("a: &a [*a]"),
            "f:1:8: this alias has no anchor before it; put text that starts with * in quotes");
  EXPECT_EQ(yaml_error("a: !!binary AA=="), R"(f:1:4: the tag "tag:yaml.org,2002:binary" is not supported)");
  EXPECT_EQ(yaml_error("<<: text"), "f:1:1: << takes a mapping or a list of mappings");
  EXPECT_EQ(yaml_error("? [a]\n: 1"), "f:1:3: a key must be a string");
  EXPECT_THAT(yaml_error("a: 1\nb: \x01"), HasSubstr("f:2:4: not text"));
  EXPECT_EQ(yaml_error(std::string("\xff\xfe"
                                   "a\0\n\0b",
                                   7)),
            "f:2:1: not text: broken UTF-16");
}

TEST(Yaml, ReadsUtf16InEitherOrderAndRefusesHalfASurrogatePair) {
  using namespace std::string_literals;
  EXPECT_EQ(yaml("\xff\xfe-\0 \0\x3d\xd8\x00\xde"s), yaml("[😀]"));
  EXPECT_EQ(yaml("\xfe\xff\0-\0 \xd8\x3d\xde\x00"s), yaml("[😀]"));
  EXPECT_EQ(yaml_error("\xff\xfe\n\0\n\0\x3d\xd8\n\0"s), "f:3:1: not text: broken UTF-16");
  EXPECT_EQ(yaml_error("\xff\xfe\n\0\x00\xde"s), "f:2:1: not text: broken UTF-16");
  EXPECT_EQ(yaml(R"({"a": "\ud83d\ude00\u00e9"})"), yaml("{a: 😀é}"));
}

TEST(Yaml, AliasesCannotMakeADocumentTooDeepOrTooLarge) {
  const std::string nest(40, '[');
  const std::string close(40, ']');
  EXPECT_THAT(yaml_error(fmt::format("a: &a {0}{1}\nb: {0}*a{1}", nest, close)), HasSubstr("nests deeper"));
  EXPECT_THAT(yaml_error("a: &a " + std::string(1 << 20, 'x') + "\nb: &b [*a, *a, *a, *a]\nc: [*b, *b, *b, *b]"),
              HasSubstr("aliases expand"));
}

TEST(Yaml, LocatesAFieldOrWhatEnclosesIt) {
  const auto root = must(parse_yaml("spec:\n  labels:\n    a: 1\n    a.b/c: 2\n  list:\n  - x\n  - {y: 1}", "f")).at(0);
  EXPECT_EQ(root->locate("spec.labels.a.b/c").line, 4);
  EXPECT_EQ(root->locate("spec.list[1].y").column, 6);
  EXPECT_EQ(root->locate("spec.list[9].y").line, 5);
}

TEST(Yaml, AnyStringSurvivesBeingWrittenAndRead) {
  const Strings pieces{"no", "007", "1e3", "~",  " ",    "\n", "\t", "#",   ": ", "- ", "'",
                       "\"", "é",   "😀",  "<<", "\x7f", "0x", "1",  "inf", ".",  "\r"};
  EXPECT_TRUE(rc::check([&] {
    const std::string text = join(*rc::gen::resize(4, rc::gen::container<Strings>(rc::gen::elementOf(pieces))), "");
    json::object document;
    document[text] = text;
    RC_ASSERT(yaml(to_yaml(document)) == document);
    RC_ASSERT(must(parse_json(to_json(document))) == document);
  }));
}

TEST(Yaml, AnyBytesGiveDocumentsOrAnErrorWithAPlace) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const auto parsed = parse_yaml(bytes, "f");
    // RC_ASSERT works out both sides of || and &&.
    if (parsed) return;
    RC_ASSERT(parsed.error().message.starts_with("f:"));
    RC_ASSERT(std::isdigit(parsed.error().message[2]) != 0);
  }));
}

}  // namespace drover
