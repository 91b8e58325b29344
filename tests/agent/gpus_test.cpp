#include "agent/gpus.hpp"

#include "support/expect.hpp"

namespace drover {

TEST(Gpus, TheListSkipsWhatIsNotAGpu) {
  EXPECT_THAT(parse_gpu_list("WARNING: infoROM is corrupted, sorry\r\n0, GPU-a\r\n1, GPU-b\n\n"),
              ElementsAre(testing::FieldsAre("0", "GPU-a"), testing::FieldsAre("1", "GPU-b")));
}

TEST(Gpus, EachWayOfAskingIsAClaim) {
  const auto claim = [](std::string_view inspection) { return gpu_claim_of(Peek(yaml(inspection))); };
  EXPECT_EQ(claim("{HostConfig: {DeviceRequests: [{Count: 2, Capabilities: [[gpu]]}]}}").count, 2);
  EXPECT_GT(claim("{HostConfig: {DeviceRequests: [{Count: -1, Capabilities: [[gpu]]}]}}").count, 1000);
  EXPECT_THAT(
      claim("{HostConfig: {DeviceRequests: [{Driver: cdi, DeviceIDs: ['nvidia.com/gpu=1:0', 'other/thing=2']}]}}").ids,
      ElementsAre("1"));
  EXPECT_THAT(claim("{HostConfig: {Devices: [{PathOnHost: /dev/nvidia3}]}}").ids, ElementsAre("3"));
  EXPECT_EQ(claim("{Config: {Env: [NVIDIA_VISIBLE_DEVICES=all]}}").count, 0);
  EXPECT_GT(claim("{Config: {Env: [NVIDIA_VISIBLE_DEVICES=all]}, HostConfig: {Runtime: nvidia}}").count, 1000);
}

}  // namespace drover
