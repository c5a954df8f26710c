// Which commands get a barrier.
#include "backends/vulkan/hazards.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace cubelet::vulkan {
namespace {

class VulkanHazards : public testing::Test {
 protected:
  static Use read(int buffer, std::uint64_t begin = 0, std::uint64_t end = 100) {
    const auto origin = static_cast<std::uint64_t>(buffer) << 32U;
    return {origin + begin, origin + end, false};
  }
  static Use write(int buffer, std::uint64_t begin = 0, std::uint64_t end = 100) {
    Use use = read(buffer, begin, end);
    use.writes = true;
    return use;
  }
  Barrier launch(const std::vector<Use>& uses) { return hazards_.admit(Stage::Compute, uses); }
  Barrier transfer(const std::vector<Use>& uses) { return hazards_.admit(Stage::Transfer, uses); }

 private:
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

TEST_F(VulkanHazards, ManyScatteredRangesGetABarrierOnlyNowAndThen) {
  int barriers = 0;
  for (std::uint64_t row = 0; row < 1000; ++row)
    barriers += launch({write(0, row * 20, row * 20 + 10)}) != Barrier::None;
  EXPECT_EQ(barriers, 3);
}

TEST_F(VulkanHazards, AgreeWithAModelThatMarksEachByte) {
  constexpr std::uint64_t kBytes = 400;
  std::array<bool, kBytes> was_read{};
  std::array<bool, kBytes> was_written{};
  const auto mark = [&](const Use& use) {
    std::fill_n(&(use.writes ? was_written : was_read)[use.begin], use.end - use.begin, true);
  };
  std::mt19937 random(1);
  for (int turn = 0; turn < 20000; ++turn) {
    std::vector<Use> uses(1 + random() % 3);
    bool conflict = false;
    for (Use& use : uses) {
      const std::uint64_t begin = random() % kBytes;
      const std::uint64_t length = 1 + random() % (random() % 8 == 0 ? 80 : 4);
      use = {begin, std::min(begin + length, kBytes), random() % 4 == 0};
      for (auto at = use.begin; at < use.end; ++at) conflict |= was_written[at] || (use.writes && was_read[at]);
      mark(use);
    }
    ASSERT_EQ(launch(uses), conflict ? Barrier::Compute : Barrier::None) << "in turn " << turn;
    if (conflict) was_read = was_written = {};
    for (const Use& use : uses) mark(use);
  }
}

TEST(VulkanByteSet, LosesNoByteWhenItIsFull) {
  ByteSet set;
  const auto start_of = [](std::uint64_t turn) { return 10 + turn * 37 % 601 * 10; };
  for (std::uint64_t turn = 0; turn < 600; ++turn) set.add(start_of(turn), start_of(turn) + 5);
  set.add(9000, 9005);
  EXPECT_TRUE(set.is_full());
  EXPECT_TRUE(set.overlaps(9000, 9001));
  for (std::uint64_t turn = 0; turn < 600; ++turn) EXPECT_TRUE(set.overlaps(start_of(turn) + 4, start_of(turn) + 5));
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
