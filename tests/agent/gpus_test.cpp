#include "agent/runtime/gpus.hpp"

#include "agent/runtime/docker/gpu_requests.hpp"
#include "support/expect.hpp"

namespace drover {

TEST(Gpus, TheListSkipsWhatIsNotAGpuAndTheReportGivesTheDeviceFiles) {
  constexpr std::string_view report = R"(
Attached GPUs                             : 3
GPU 00000000:05:00.0
    GPU UUID                              : GPU-a
    Minor Number                          : 1
GPU 00000000:41:00.0
    GPU UUID                              : GPU-b
    Minor Number                          : 0
GPU 00000000:42:00.0
    GPU UUID                              : GPU-c
    Minor Number                          : N/A
)";
  const std::vector<Gpu> gpus =
      parse_gpus("WARNING: infoROM is corrupted, sorry\r\n0, GPU-a\r\n1, GPU-b\n2, GPU-c\n\n", report);

  ASSERT_THAT(gpus,
              ElementsAre(Gpu{"0", "GPU-a", "/dev/nvidia1"}, Gpu{"1", "GPU-b", "/dev/nvidia0"}, Gpu{"2", "GPU-c"}));
  EXPECT_TRUE(gpus[0].is_called("/dev/nvidia1"));
  EXPECT_FALSE(gpus[0].is_called("/dev/nvidia0"));
}

TEST(Gpus, EachWayOfAskingIsAClaim) {
  const auto claim = [](std::string_view inspection) { return gpu_claim_of(Peek(yaml(inspection))); };
  EXPECT_EQ(claim("{HostConfig: {DeviceRequests: [{Count: 2, Capabilities: [[gpu]]}]}}").count, 2);
  EXPECT_GT(claim("{HostConfig: {DeviceRequests: [{Count: -1, Capabilities: [[gpu]]}]}}").count, 1000);
  EXPECT_THAT(
      claim("{HostConfig: {DeviceRequests: [{Driver: cdi, DeviceIDs: ['nvidia.com/gpu=1:0', 'other/thing=2']}]}}").ids,
      ElementsAre("1"));
  EXPECT_THAT(claim("{HostConfig: {Devices: [{PathOnHost: /dev/nvidia3}]}}").ids, ElementsAre("/dev/nvidia3"));
  EXPECT_GT(claim("{HostConfig: {DeviceRequests: [{Driver: cdi, DeviceIDs: [nvidia.com/gpu=all]}]}}").count, 1000);
  EXPECT_EQ(claim("{Config: {Env: [NVIDIA_VISIBLE_DEVICES=all]}}").count, 0);
  EXPECT_GT(claim("{Config: {Env: [NVIDIA_VISIBLE_DEVICES=all]}, HostConfig: {Runtime: nvidia}}").count, 1000);
}

}  // namespace drover
