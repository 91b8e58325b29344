#include "base/json_patch.hpp"

#include "base/json_path.hpp"
#include "support/expect.hpp"

namespace drover {

TEST(JsonPatch, CarriesOutEachOperation) {
  json::value target = yaml("{a: [1, 2], b/c: {d~: 3}}");
  must(json_patch(target,
                  yaml("[{op: add, path: /a/1, value: 9}, {op: remove, path: /a/0}, {op: move, from: /b~1c/d~0, path: "
                       "/a/-}, {op: replace, path: /b~1c, value: null}, {op: test, path: /a/2, value: 3}]")));
  EXPECT_EQ(target, yaml("{a: [9, 2, 3], b/c: null}"));
  for (const char* bad : {"{op: remove, path: /a/3}", "{op: add, path: /x/y, value: 1}",
                          "{op: add, path: /a/0/0, value: 1}", "{op: move, from: /a, path: /a/0}"}) {
    json::value copy = target;
    EXPECT_FALSE(json_patch(copy, yaml(fmt::format("[{}]", bad)))) << bad;
  }
}

TEST(JsonPatch, CopiesThatDoubleTheTargetHitALimit) {
  json::value target = yaml("{a: [some text]}");
  EXPECT_FALSE(json_patch(target, json::array(60, yaml("{op: copy, from: /a, path: /a/-}"))));
}

TEST(StrategicPatch, MergesListsByNameAndFollowsDirectives) {
  json::value target = yaml("{finalizers: [a, b], items: [{name: x, n: 1}, {name: y}], plain: [1]}");
  strategic_patch(target, yaml("{$deleteFromPrimitiveList/finalizers: [a], finalizers: [c], $setElementOrder/items: "
                               "[], items: [{name: x, m: 2}, {name: y, $patch: delete}], plain: [2]}"));
  EXPECT_EQ(target, yaml("{finalizers: [b, c], items: [{name: x, n: 1, m: 2}], plain: [2]}"));
}

TEST(JsonPath, FindsAndMakesPlaces) {
  json::value root = yaml("{a.b: [{type: A, n: 1}, {type: B, n: 2}]}");
  EXPECT_EQ(*value_at(root, R"(.a\.b[?(@.type=="B")].n)"), 2);
  EXPECT_EQ(*value_at(root, "['a.b'][*].n"), 1);
  EXPECT_EQ(value_at(root, "['a.b'][2]"), nullptr);
  *must(must(JsonPath::parse("c[0].d")).make(root)) = 3;
  EXPECT_EQ(root.at("c"), yaml("[{d: 3}]"));
  EXPECT_FALSE(must(JsonPath::parse("c[5]")).make(root));
  EXPECT_FALSE(JsonPath::parse("a..b"));
}

}  // namespace drover
