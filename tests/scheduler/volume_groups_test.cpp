#include "support/workbench.hpp"

namespace drover {
namespace {

/// A workload that mounts these Volumes. `spec` and `container` are YAML members.
json::object mounting(std::string_view name, const Strings& volumes, std::string_view spec = "replicas: 1",
                      std::string_view container = "tty: false") {
  Strings mounts;
  Strings sources;
  for (const std::string& volume : volumes) {
    mounts.push_back(fmt::format("{{name: {0}, mountPath: /{0}}}", volume));
    sources.push_back(fmt::format("{{name: {}}}", volume));
  }
  return yaml(fmt::format("{{apiVersion: drover.dev/v1, kind: Workload, metadata: {{name: {}}}, spec: {{{}, template: "
                          "{{containers: [{{name: c, image: x, {}, volumeMounts: [{}]}}], volumes: [{}]}}}}}}",
                          name, spec, container, join(mounts, ", "), join(sources, ", ")))
      .as_object();
}

}  // namespace

TEST(VolumeGroups, TwoWorkloadsGoTogetherBeforeTheThirdThatJoinsThemIsPlaced) {
  Workbench bench;
  must(bench.nodes(3).try_apply({mounting("a", {"one"}), mounting("b", {"two"}), mounting("c", {"one", "two"})}));
  for (const char* name : {"a", "b", "c"})
    EXPECT_THAT(bench.reconcile(name).starts, ElementsAre(Pair("n1", 1))) << name;
}

TEST(VolumeGroups, TheFirstGoesWhereTheOthersMayRunAndFit) {
  Workbench bench;
  bench.nodes(2, 1).nodes(2, 8);  // n3 and n4 are large
  must(bench.try_apply({mounting("a", {"one"}), mounting("b", {"one"}, "placement: {nodes: [n2, n4]}"),
                        mounting("c", {"one"}, "replicas: 2", "resources: {requests: {cpu: 1}}")}));
  EXPECT_THAT(bench.reconcile("a").starts, ElementsAre(Pair("n4", 1)));
}

TEST(VolumeGroups, JoiningVolumesOnTwoNodesIsRefused) {
  Workbench bench;
  must(bench.nodes(2).try_apply({mounting("a", {"one"}), mounting("b", {"two"})}));
  bench.settle_all();
  const auto refusal = bench.try_apply({mounting("c", {"one", "two"})});
  ASSERT_FALSE(refusal);
  EXPECT_THAT(refusal.error().message, HasSubstr(R"(the volume "one" is on n1 and "two" is on n2)"));
}

TEST(VolumeGroups, VolumesThatAreMovedApartLaterAreToldOf) {
  Workbench bench;
  must(bench.nodes(2).try_apply({mounting("both", {"one", "two"})}));
  bench.report_node("n1", [](NodeStatus& status) { status.volumes["drover_default_one"]; });
  bench.report_node("n2", [](NodeStatus& status) { status.volumes["drover_default_two"]; });
  EXPECT_EQ(blocked_reasons_of(bench.reconcile("both")),
            R"(Cannot place 1: the volume "one" is on n1, but "two" is on n2.)");
}

TEST(VolumeGroups, OneThatFitsNoNodeHoldsUpNoOther) {
  Workbench bench;
  must(bench.nodes(2).try_apply({mounting("a", {"one"}), mounting("b", {"one"}, "placement: {nodes: [absent]}")}));
  EXPECT_EQ(bench.reconcile("a").placed, 1);
}

}  // namespace drover
