// When two Shared memories may take the same space.
#include "passes/sketch.hpp"

namespace cubelet::passes {
namespace {

class Packing : public testing::Test {
 protected:
  void use(std::uint32_t memory) { k.output(k.load(memory, k.unit())); }
  void sync() { k.statement(Op::SyncCube); }
  Id uniform() { return k.less(k.parameter(2), 5); }
  [[nodiscard]] std::uint64_t bytes() const { return k.prepared().shared_bytes; }

  Sketch k;
  std::uint32_t a = k.declare(ir::Space::Shared, 100);
  std::uint32_t b = k.declare(ir::Space::Shared, 50);
};

TEST_F(Packing, ABarrierBetweenLivesSharesTheSpace) {
  use(a);
  sync();
  use(b);
  EXPECT_EQ(bytes(), 400U);
}

TEST_F(Packing, OrderAloneIsNotEnough) {
  use(a);
  k.statement(Op::SyncPlane);
  use(b);
  const Kernel kernel = k.prepared();
  EXPECT_EQ(kernel.shared_bytes, 600U);
  EXPECT_EQ(kernel.memories.back().offset, 400U);
}

TEST_F(Packing, ALaterUseKeepsAMemoryAlive) {
  use(a);
  sync();
  use(b);
  sync();
  use(a);
  EXPECT_EQ(bytes(), 600U);
}

TEST_F(Packing, ABarrierThatMayBeSkippedDoesNotCount) {
  use(a);
  k.branch(uniform(), [&] { sync(); });
  k.repeat(k.parameter(3), [&](Id) { sync(); });
  use(b);
  EXPECT_EQ(bytes(), 600U);
}

TEST_F(Packing, ABarrierInEachArmCounts) {
  use(a);
  k.branch(uniform(), [&] { sync(); }, [&] { sync(); });
  use(b);
  EXPECT_EQ(bytes(), 400U);
}

TEST_F(Packing, AnEpilogueTakesTheSpaceOfALoopThatEndsInABarrier) {
  k.repeat(k.parameter(3), [&](Id) {
    use(a);
    sync();
  });
  use(b);
  EXPECT_EQ(bytes(), 400U);
}

TEST_F(Packing, NotIfABreakGoesRoundTheBarrier) {
  k.repeat(k.parameter(3), [&](Id) {
    use(a);
    k.exit(Op::BreakIf, uniform());
    sync();
  });
  use(b);
  EXPECT_EQ(bytes(), 600U);
}

TEST_F(Packing, MemoriesOfOneLoopAreAliveTogether) {
  k.repeat(k.parameter(3), [&](Id) {
    use(a);
    sync();
    use(b);
    sync();
  });
  EXPECT_EQ(bytes(), 600U);
}

TEST_F(Packing, NeighbouringGapsJoin) {
  const std::uint32_t last = k.declare(ir::Space::Shared, 10);
  use(a);
  use(b);
  use(last);
  sync();
  use(k.declare(ir::Space::Shared, 150));
  use(last);
  EXPECT_EQ(bytes(), 640U);
}

TEST_F(Packing, OffsetsAreAligned) {
  k.kernel().memories[a].bytes = 404;
  k.kernel().memories[b].alignment = 16;
  use(a);
  use(b);
  EXPECT_EQ(k.prepared().memories.back().offset, 416U);
}

TEST_F(Packing, TheLimitAppliesToThePackedSize) {
  DeviceProperties properties = full_target().properties;
  properties.max_shared_bytes = 400;
  use(a);
  sync();
  use(b);
  EXPECT_NO_THROW(validate(k.kernel(), properties));
  use(a);
  EXPECT_TRUE(test::throws(ErrorKind::LimitExceeded, {"sketch.cpp:1", "600 bytes of shared memory", "has 400"},
                           [&] { validate(k.kernel(), properties); }));
}

}  // namespace
}  // namespace cubelet::passes
