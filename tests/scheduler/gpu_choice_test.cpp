#include "scheduler/gpu_choice.hpp"

#include "support/workbench.hpp"

namespace drover {
namespace {

/// One GPU for each item, which lists the indexes that NVLink joins it to.
void give_linked_gpus(Workbench& bench, const std::string& node, const std::vector<Strings>& links) {
  bench.report_node(node, [&](NodeStatus& status) {
    for (const Strings& others : links) {
      const std::string index = std::to_string(status.gpu_devices.size());
      status.gpu_devices.push_back({.index = index, .uuid = "GPU-" + index, .links = others});
    }
  });
}

}  // namespace

TEST(GpuModels, MatchByWholeWordsInAnyCase) {
  EXPECT_TRUE(names_gpu_model("a100 80gb", "NVIDIA A100-SXM4-80GB"));
  EXPECT_TRUE(names_gpu_model("rtx4090", "NVIDIA GeForce RTX 4090"));
  EXPECT_FALSE(names_gpu_model("A10", "NVIDIA A100-SXM4-80GB"));
  EXPECT_FALSE(names_gpu_model("L4", "NVIDIA L40S"));
  EXPECT_FALSE(names_gpu_model("-", "NVIDIA L40S"));
}

TEST(GpuChoice, FindsTheFullyJoinedSetInAMeshThatHasOthersBesideIt) {
  Workbench bench;
  // 1, 3 and 4 form the only triangle.
  give_linked_gpus(bench.nodes(1), "n1", {{"1", "2"}, {"0", "3", "4"}, {"0"}, {"1", "4"}, {"1", "3"}});

  bench.apply("web", "", "resources: {requests: {gpu: 3}}");

  EXPECT_THAT(bench.replicas("web")[0]->spec.gpus, ElementsAre("GPU-1", "GPU-3", "GPU-4"));
}

TEST(GpuChoice, PrefersTheNodeWhoseFreeGpusAreJoined) {
  Workbench bench;
  give_linked_gpus(bench.nodes(3), "n1", {{}, {}});
  give_linked_gpus(bench, "n2", {{"1"}, {"0"}});
  give_linked_gpus(bench, "n3", {{}, {}});

  bench.apply("web", "", "resources: {requests: {gpu: 2}}");

  EXPECT_EQ(bench.replicas("web")[0]->spec.node, "n2");
}

}  // namespace drover
