// What launches and transfers cost in calls to Vulkan.
#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "backends/vulkan/spy.hpp"

namespace cubelet::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

constexpr Grid kOneCube{.cubes = 1, .units = 4};
constexpr int kBarriersOfABatch = 2;  // One at each end, for whatever else is on the queue.

class VulkanBatching : public testing::TestWithParam<const char*> {
 protected:
  Spy spy_{GetParam()};
  const Device& device_ = spy_.device();
  Buffer<std::uint32_t> x_ = device_.zeros<std::uint32_t>(4);
  Buffer<std::uint32_t> y_ = device_.zeros<std::uint32_t>(4);

  void SetUp() override {
    device_.launch(kAdd, kOneCube, x_, y_, 0U);
    std::ignore = y_.download();
    spy_.reset();
  }

  void add_back_and_forth(int launches) {
    for (int launch = 0; launch < launches; ++launch) {
      device_.launch(kAdd, kOneCube, x_, y_, static_cast<std::uint32_t>(launch));
      std::swap(x_, y_);
    }
  }
};

TEST_P(VulkanBatching, ADownloadSubmitsOnceAndWaitsOnce) {
  x_.upload(Numbers{1, 2, 3, 4});
  add_back_and_forth(10);
  EXPECT_EQ(Spy::calls("vkQueueSubmit"), 0);
  EXPECT_EQ(x_.download(), (Numbers{46, 47, 48, 49}));
  EXPECT_EQ(Spy::calls("vkQueueSubmit"), 1);
  EXPECT_EQ(Spy::calls("vkWaitForFences"), 1);
  device_.sync();
  EXPECT_EQ(Spy::calls("vkQueueSubmit") + Spy::calls("vkWaitForFences"), 2) << "an idle device has nothing to wait for";
}

TEST_P(VulkanBatching, ALongRunTakesFewSubmissionsAndMakesNothing) {
  add_back_and_forth(1000);
  device_.sync();
  EXPECT_EQ(Spy::calls("vkQueueSubmit"), 5);
  EXPECT_EQ(Spy::calls("vkWaitForFences"), 1);
  EXPECT_EQ(Spy::calls("vkAllocateMemory"), 0);
  EXPECT_EQ(Spy::calls("vkCreateComputePipelines"), 0);
  EXPECT_EQ(x_.download(), Numbers(4, 499500));
}

TEST_P(VulkanBatching, OnlyHazardsGetBarriers) {
  constexpr int kRows = 20;
  constexpr int kRowLength = 64;  // No device aligns its descriptors to more.
  const auto table = device_.empty<std::uint32_t>(kRows * kRowLength);
  for (int row = 0; row < kRows; ++row) device_.launch(kAdd, kOneCube, x_, table.slice(row * kRowLength, 4), 1U);
  device_.sync();
  EXPECT_EQ(Spy::calls("vkCmdPipelineBarrier"), kBarriersOfABatch);
  spy_.reset();
  add_back_and_forth(kRows);
  device_.sync();
  EXPECT_EQ(Spy::calls("vkCmdPipelineBarrier"), kBarriersOfABatch + kRows - 1);
}

TEST_P(VulkanBatching, DroppedBuffersAndKernelsOutliveTheirWork) {
  {
    const Kernel twice{"twice", [](In<std::uint32_t> x, Out<std::uint32_t> y) { y[unit_pos()] = x[unit_pos()] * 2; }};
    device_.launch(twice, kOneCube, device_.upload(Numbers{5, 6, 7, 8}), y_);
  }
  EXPECT_EQ(Spy::calls("vkDestroyPipeline"), 0);
  EXPECT_EQ(y_.download(), (Numbers{10, 12, 14, 16}));
  EXPECT_EQ(Spy::calls("vkDestroyPipeline"), 1);
}

TEST_P(VulkanBatching, NeighboursInThePoolNeedNoBarrier) {
  std::vector<Buffer<std::uint32_t>> buffers(20);
  for (auto& buffer : buffers) buffer = device_.empty<std::uint32_t>(3);
  for (const auto& buffer : buffers) device_.launch(kAdd, kOneCube, x_, buffer, 1U);
  device_.sync();
  EXPECT_EQ(Spy::calls("vkAllocateMemory"), 0);
  EXPECT_EQ(Spy::calls("vkCmdPipelineBarrier"), kBarriersOfABatch);
}

TEST_P(VulkanBatching, ReusedMemoryWaitsForItsLastReader) {
  auto first = device_.upload(Numbers{1, 2, 3, 4});
  const VkDeviceSize place = vulkan::export_buffer(device_, first).offset;
  spy_.reset();
  device_.launch(kAdd, kOneCube, first, y_, 10U);
  first = {};
  const auto second = device_.empty<std::uint32_t>(4);
  device_.launch(kAdd, kOneCube, x_, second, 7U);
  device_.sync();
  EXPECT_EQ(Spy::calls("vkCmdPipelineBarrier"), kBarriersOfABatch + 1);
  EXPECT_EQ(vulkan::export_buffer(device_, second).offset, place);
  EXPECT_EQ(y_.download(), (Numbers{11, 12, 13, 14}));
  EXPECT_EQ(second.download(), Numbers(4, 7));
}

INSTANTIATE_TEST_SUITE_P(Arguments, VulkanBatching, testing::Values("", "no-device-address,no-push-constants"));

TEST(VulkanQueue, DroppedMemoryIsReusedWithoutASubmission) {
  const Spy spy;
  for (int turn = 0; turn < 40; ++turn) spy.device().empty<std::uint8_t>(64 << 20).slice(0, 4).fill(1);
  EXPECT_EQ(Spy::calls("vkAllocateMemory"), 1);
  EXPECT_EQ(Spy::calls("vkQueueSubmit"), 0);
}

TEST(VulkanQueue, TrimmedMemoryGoesOnceItsWorkHasRun) {
  const Spy spy;
  std::ignore = spy.device().zeros<std::uint32_t>(100);
  spy.device().trim();
  EXPECT_EQ(Spy::calls("vkFreeMemory"), 0);
  spy.device().sync();
  EXPECT_EQ(Spy::calls("vkFreeMemory"), 1);
}

TEST(VulkanQueue, TrimmedMemoryIsFreedWithoutASync) {
  const Spy spy;
  constexpr int kBuffers = 40;
  for (int turn = 0; turn < kBuffers; ++turn) {
    spy.device().empty<std::uint8_t>(64 << 20).slice(0, 4).fill(1);
    spy.device().trim();
  }
  EXPECT_GE(Spy::calls("vkFreeMemory"), kBuffers - 4);
}

TEST(VulkanQueue, TransfersLargerThanAStagingBlockArrive) {
  const Device device = open_validated();
  Numbers numbers((std::size_t{65} << 20) / 4 + 3);
  std::iota(numbers.begin(), numbers.end(), 1);
  EXPECT_TRUE(device.upload(numbers).download() == numbers);
}

TEST(VulkanQueue, FillsStartAndEndAtAnyByte) {
  const Device device = open_validated();
  constexpr std::size_t kLength = 14;
  for (std::size_t begin = 0; begin <= 4; ++begin) {
    for (std::size_t count = 1; begin + count <= kLength; ++count) {
      const auto bytes = device.zeros<std::uint8_t>(kLength);
      bytes.slice(begin, count).fill(7);
      std::vector<std::uint8_t> expected(kLength);
      std::fill_n(&expected[begin], count, 7);
      EXPECT_EQ(bytes.download(), expected);
    }
  }
}

TEST(VulkanQueue, ThreadsCompileLaunchAndDownloadAtOnce) {
  const Device device = open_validated();
  std::vector<std::jthread> threads;
  for (std::uint32_t step = 1; step <= 4; ++step) {
    threads.emplace_back([&device, step] {
      const Kernel advance{"advance", [step](Out<std::uint32_t> x) { x[unit_pos()] += step; }};
      const auto x = device.zeros<std::uint32_t>(4);
      for (std::uint32_t turn = 1; turn <= 30; ++turn) {
        device.launch(advance, kOneCube, x);
        EXPECT_EQ(x.download(), Numbers(4, turn * step));
      }
    });
  }
}

}  // namespace
}  // namespace cubelet::test
