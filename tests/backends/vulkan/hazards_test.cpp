// Which commands get a barrier.
#include "backends/vulkan/hazards.hpp"

#include <gtest/gtest.h>

#include <array>

namespace cubelet::vulkan {
namespace {

class VulkanHazards : public testing::Test {
 protected:
  Use read(int buffer, std::uint64_t begin = 0, std::uint64_t end = 100) {
    return {reinterpret_cast<VkBuffer>(&handles_[buffer]), begin, end, false};
  }
  Use write(int buffer, std::uint64_t begin = 0, std::uint64_t end = 100) {
    Use use = read(buffer, begin, end);
    use.writes = true;
    return use;
  }
  Barrier launch(const std::vector<Use>& uses) { return hazards_.admit(Stage::Compute, uses); }
  Barrier transfer(const std::vector<Use>& uses) { return hazards_.admit(Stage::Transfer, uses); }

 private:
  std::array<char, 3> handles_{};
  Hazards hazards_;
};

TEST_F(VulkanHazards, ReadsShareAndWritesDoNot) {
  EXPECT_EQ(launch({read(0), write(1)}), Barrier::None);
  EXPECT_EQ(launch({read(0), write(2)}), Barrier::None);
  EXPECT_EQ(launch({read(1)}), Barrier::Compute);
  EXPECT_EQ(launch({read(2)}), Barrier::None) << "the barrier before has covered it";
  EXPECT_EQ(launch({write(2)}), Barrier::Compute);
  EXPECT_EQ(launch({write(2)}), Barrier::Compute);
}

TEST_F(VulkanHazards, DisjointRangesOfABufferAreIndependent) {
  for (std::uint64_t row = 0; row < 1000; ++row) {
    EXPECT_EQ(launch({write(0, 20 + row * 10, 30 + row * 10)}), Barrier::None);
  }
  EXPECT_EQ(launch({write(0, 0, 10)}), Barrier::None);
  EXPECT_EQ(launch({read(0, 10, 20)}), Barrier::None);
  EXPECT_EQ(launch({read(0, 5000, 5001)}), Barrier::Compute);
}

TEST_F(VulkanHazards, ATransferIsOrderedAfterLaunchesBeyondAComputeBarrier) {
  EXPECT_EQ(transfer({write(0)}), Barrier::None);
  EXPECT_EQ(launch({read(0), write(1)}), Barrier::Full);
  EXPECT_EQ(launch({read(1), write(2)}), Barrier::Compute);
  EXPECT_EQ(transfer({write(0)}), Barrier::Full);
  EXPECT_EQ(transfer({read(2)}), Barrier::None);
}

}  // namespace
}  // namespace cubelet::vulkan
