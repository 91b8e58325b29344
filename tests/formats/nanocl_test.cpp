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

TEST(Nanocl, ALoopMakesCargoesWhoseValuesStayText) {
  const std::string text =
      "ApiVersion: v0.14\nArgs:\n- {Name: tenants, Kind: String, Multiple: true}\nCargoes:\n"
      "{% for tenant in Args.tenants %}\n{% capture word %}{{ tenant | upcase }}!{% endcapture %}\n"
      "- Name: app-{{ forloop.index }}\n  Container: {Image: x, Cmd: [{{ word }}, '{{ .Go }}']}\n{% endfor %}\n";

  const Reading read(text, {}, "", {.arguments = {{"tenants", "a, ]} {% x %}\n- b: {{ Os }}"}}});

  EXPECT_EQ(read.in_container("Workload/app-1", "args"), yaml("[A!, '{{ .Go }}']"));
  EXPECT_EQ(read.in_container("Workload/app-2", "args").as_array().at(0), "]} {% X %}\n- B: {{ OS }}!");
}

TEST(Nanocl, AFaultIsToldAtTheLineThatTheUserWrote) {
  const std::string start =
      "ApiVersion: v0.14\n{% if false %}\n\n\n{% endif %}\n{% for i in (1..3) %}\n\n{% endfor %}\n";
  for (const auto& [rest, words] :
       NameMap<std::string>{{"Cargoes: [{Name: a, Container: {Image: ${{ nothing }}}}]", "f.yaml:9:"},
                            {"a: b: c", "f.yaml:9:"},
                            {"# {% if x %}", "f.yaml:9:3: this if has no endif"},
                            {"{% endfor %}", "f.yaml:9:1: \"endfor\" is not expected here"},
                            {"{% tablerow x %}", "the tag \"tablerow\" is not supported"},
                            {"{% assign a = 1 | plsu: 1 %}", "did you mean \"plus\""},
                            {"{% assign a = 1 | modulo: 0 %}", "it divides by zero"},
                            {"{% render 'https://example.com/a' %}", "nothing is fetched"}})
    EXPECT_THAT(Reading(start + rest).errors, HasSubstr(words)) << rest;
}

TEST(Nanocl, ExpansionIsBounded) {
  for (const auto& [tags, words] : NameMap<std::string>{
           {"{% for a in (1..9999) %}{% for b in (1..9999) %}{% endfor %}{% endfor %}", "more work than is allowed"},
           {"{% for a in (1..9000000000000000000) %}{% endfor %}", "at most 100000 numbers"},
           {"{% assign a = 'x' %}{% for i in (1..99) %}{% assign a = a | append: a %}{% endfor %}", "limit of 1 MiB"},
           {"{% assign a = 'xxxxxxxx' %}{% for i in (1..9) %}{% assign a = a | replace: 'x', a %}{% endfor %}",
            "limit of 1 MiB"},
           {"{% render 'f.yaml' %}", "deeper than the limit of 8"}})
    EXPECT_THAT(Reading("ApiVersion: v0.14\n" + tags).errors, HasSubstr(words)) << tags;
}

TEST(Nanocl, MachinesAndCirclesAreRefusedByName) {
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
