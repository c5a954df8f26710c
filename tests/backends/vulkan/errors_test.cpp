// Limits, and failures of the driver.
#include "support/errors.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "backends/vulkan/spy.hpp"

namespace cubelet::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

TEST(VulkanErrors, AnAdapterThatIsNotThereListsThoseThatAre) {
  const std::string name = Device::open("vulkan:0").properties().name;
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"vulkan:discrete:9", name}, [] { Device::open("vulkan:discrete:9"); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'no-f17'", "no-f16", name}, [] { Device::open("vulkan:no-f17"); }));
}

TEST(VulkanErrors, ABindingPastTheLimitGivesBothNumbers) {
  const Device device = open_validated("no-device-address");
  const std::uint64_t most = device.properties().max_binding_bytes;
  if (most > 1U << 28U) GTEST_SKIP() << "a buffer past this device's limit would take too much memory";
  const auto large = device.empty<std::uint32_t>(most / 4 + 1);
  const auto small = device.zeros<std::uint32_t>(1);
  for (const auto& argument : {large, large.slice(1, most / 4)}) {
    EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {std::to_string(most + 4), std::to_string(most)},
                       [&] { device.launch(kAdd, Grid::cover(1), argument, small, 1U); }));
  }
  large.slice(0, 1).fill(6);
  device.launch(kAdd, Grid::cover(1), large.slice(0, most / 4), small, 1U);
  EXPECT_EQ(small.download(), Numbers{7});
}

TEST(VulkanErrors, TooMuchMemoryGivesTheNumber) {
  const Device device = open_validated();
  const std::uint64_t bytes = device.properties().memory_bytes + 1;
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {std::to_string(bytes)},
                     [&] { std::ignore = device.empty<std::uint8_t>(bytes); }));
  EXPECT_EQ(device.upload(Numbers{3}).download(), Numbers{3});
}

TEST(VulkanErrors, AnAllocationThatFailsIsTriedAgainAfterQueuedWork) {
  const Spy spy;
  std::ignore = spy.device().zeros<std::uint32_t>(100);
  Spy::fail("vkAllocateMemory", VK_ERROR_OUT_OF_DEVICE_MEMORY);
  const auto kept = spy.device().empty<std::uint32_t>(100);
  EXPECT_EQ(Spy::calls("vkFreeMemory"), 1);

  Spy::fail("vkAllocateMemory", VK_ERROR_OUT_OF_DEVICE_MEMORY, 2);
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"4096 bytes", "out of memory"},
                     [&] { std::ignore = spy.device().empty<std::uint32_t>(1024); }));
  kept.fill(9);
  EXPECT_EQ(kept.download(), Numbers(100, 9));
}

TEST(VulkanErrors, AFailedCompileNamesTheKernelEachTime) {
  const Spy spy;
  const auto x = spy.device().upload(Numbers{1});
  const auto launch = [&] { spy.device().launch(kAdd, Grid::cover(1), x, x, 1U); };
  Spy::fail("vkCreateComputePipelines", VK_ERROR_UNKNOWN, 2);
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"'add'", "VkResult -13"}, launch));
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"'add'", "VkResult -13"}, launch));
  EXPECT_EQ(x.download(), Numbers{1});
}

TEST(VulkanErrors, ALostDeviceFailsEveryLaterCall) {
  for (const char* function : {"vkQueueSubmit", "vkWaitForFences"}) {
    const Spy spy;
    const auto x = spy.device().upload(Numbers{1});
    Spy::fail(function, VK_ERROR_DEVICE_LOST);
    EXPECT_TRUE(throws(ErrorKind::Device, {"lost"}, [&] { spy.device().sync(); }));
    EXPECT_TRUE(throws(ErrorKind::Device, {"lost"}, [&] { spy.device().launch(kAdd, Grid::cover(1), x, x, 1U); }));
    EXPECT_TRUE(throws(ErrorKind::Device, {"lost"}, [&] { std::ignore = x.download(); }));
  }
}

TEST(VulkanErrors, AForkedChildCannotOpenADevice) {
  const Device device = Device::open("vulkan");
  const pid_t child = fork();
  if (child == 0) _exit(throws(ErrorKind::Device, {"fork"}, [] { Device::open("vulkan"); }) ? 0 : 1);
  int status = 1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace cubelet::test
