#include "support/reading.hpp"

namespace drover {

TEST(Nanocl, EveryReplicationModeHasItsCount) {
  for (const auto& [theirs, ours] : NameMap<std::string>{
           {"Auto", "replicas: auto"},
           {"Unique", "replicas: 1, atMost: 1"},
           {"UniqueByNode", "replicas: 1, atMost: 1, per: node"},
           {"UniqueByNodeGroups, Groups: [g]", "replicas: 1, atMost: 1, per: group, placement: {groups: [g]}"},
           {"UniqueByNodeNames, names: [n]", "replicas: 1, atMost: 1, per: node, placement: {nodes: [n]}"},
           {"Static, Number: 3", "replicas: 3, per: oneNode"},
           {"Number, Number: 3", "replicas: 3, per: oneNode"},
           {"StaticByNodes, Number: 3", "replicas: 3, per: node"},
           {"NumberByNodeGroups, number: 3, groups: [g]", "replicas: 3, per: group, placement: {groups: [g]}"},
           {"StaticByNodeNames, Number: 3, Names: [n]", "replicas: 3, per: node, placement: {nodes: [n]}"}}) {
    json::value spec =
        Reading(
            fmt::format("ApiVersion: v0.14\nCargoes: [{{Name: a, Container: {{Image: x}}, Replication: {{Mode: {}}}}}]",
                        theirs))
            .at("Workload/a");
    spec.as_object().erase("template");
    EXPECT_EQ(spec, yaml("{" + ours + "}")) << theirs;
  }
}

TEST(Nanocl, ArgumentsAreTypedAndStayText) {
  const std::string text =
      "ApiVersion: v0.14\nArgs: [{Name: n, Kind: Number, Default: 1}, {Name: s, Kind: String}]\n"
      "Cargoes: [{Name: a, Replicas: ${{ Args.n }}, Container: {Image: x, Cmd: [${{ Args.s }}, ${{ Envs.NONE | "
      "default: 'b' | upcase }}]}}]";
  const Reading read(text, {}, "", {.arguments = {{"n", "4"}, {"s", "], null"}}});
  EXPECT_EQ(read.at("Workload/a", "spec.replicas"), 4);
  EXPECT_EQ(read.in_container("Workload/a", "args"), yaml("['], null', B]"));
  EXPECT_THAT(Reading(text).errors, HasSubstr("give one with --set s=VALUE"));
  EXPECT_THAT(Reading(text, {}, "", {.arguments = {{"n", "x"}, {"s", ""}}}).errors, HasSubstr("n must be a number"));
  EXPECT_THAT(Reading(text, {}, "", {.arguments = {{"s", ""}, {"typo", ""}}}).errors,
              HasSubstr("no Statefile has the argument"));
}

TEST(Nanocl, TagsAndMachinesAreRefusedByName) {
  EXPECT_THAT(Reading("ApiVersion: v0.14\n# {% if x %}").errors, HasSubstr("f.yaml:2:3: Liquid tags"));
  EXPECT_THAT(Reading("ApiVersion: v0.14\nVirtualMachines: [{Name: a}]").errors,
              HasSubstr("virtual machines are not supported"));
  EXPECT_THAT(Reading("ApiVersion: v0.14\nSubStates: [f.yaml]").errors, HasSubstr("leads back to itself"));
}

TEST(Nanocl, AKeyIsReadInEitherOrder) {
  for (const char* key : {"a.shop.c", "shop.a.c"}) {
    const Reading read(
        fmt::format("ApiVersion: v0.16\nNamespace: shop\nCargoes: [{{Name: a, Containers: [{{Image: x}}]}}]\n"
                    "Resources: [{{Name: r, Kind: ncproxy.io/rule/v0.13, Data: {{Rules: [{{Domain: d, Network: Local, "
                    "Ssl: cert, Locations: [{{Path: /, Target: {{Key: {}, Port: 1}}}}]}}]}}}}]",
                    key));
    EXPECT_EQ(read.at("Service/a", "spec.routes"),
              yaml("[{host: d, tls: {secret: cert}, port: 1, allow: [127.0.0.0/8]}]"));
    EXPECT_EQ(read.at("Service/a", "metadata.namespace"), "shop");
  }
}

}  // namespace drover
