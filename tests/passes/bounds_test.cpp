// Which bounds checks are proved needless, and which must stay.
#include "passes/sketch.hpp"

namespace cubelet::passes {
namespace {

constexpr std::uint32_t kIn = Sketch::kIn;

TEST(Bounds, AnEarlyReturnCoversWhatFollows) {
  Sketch k;
  const Id i = k.absolute_pos();
  k.exit(Op::ReturnIf, k.binary(Op::Le, k.length(kIn), i));
  k.output(k.load(kIn, i));
  k.output(k.load(kIn, k.with_constant(Op::Div, i, 3)));
  EXPECT_EQ(guards(k.prepared()), 0);
  k.output(k.load(kIn, k.with_constant(Op::Add, i, 1)));
  k.store(Sketch::kOut, i, i);
  EXPECT_EQ(guards(k.prepared()), 2);
}

TEST(Bounds, AConditionHoldsOnlyInItsArm) {
  Sketch k;
  const Id i = k.absolute_pos();
  const auto read = [&] { k.output(k.load(kIn, i)); };
  k.branch(k.binary(Op::And, k.binary(Op::Lt, i, k.length(kIn)), k.less(k.parameter(2), 5)), read);
  EXPECT_EQ(guards(k.prepared()), 0);
  read();
  EXPECT_EQ(guards(k.prepared()), 1);
}

TEST(Bounds, APaddedTileNeedsNoCheck) {
  for (const std::uint64_t size : {32 * 33 - 1, 32 * 33 - 2}) {
    Sketch k(1024);
    const std::uint32_t tile = k.declare(ir::Space::Shared, size);
    const Id row = k.with_constant(Op::Mul, k.with_constant(Op::Div, k.unit(), 32), 33);
    k.output(k.load(tile, k.binary(Op::Add, row, k.with_constant(Op::Rem, k.unit(), 32))));
    Target target = full_target();
    target.properties.max_shared_bytes = 8192;
    EXPECT_EQ(guards(k.prepared(target)), size == 32 * 33 - 1 ? 0 : 1);
  }
}

TEST(Bounds, AConditionNarrowsAnIndexComputedBeforeIt) {
  Sketch k(256);
  const std::uint32_t sums = k.declare(ir::Space::Shared, 256);
  const Id partner = k.with_constant(Op::Add, k.unit(), 128);
  k.branch(k.less(k.unit(), 128), [&] { k.output(k.load(sums, partner)); });
  EXPECT_EQ(guards(k.prepared()), 0);
}

TEST(Bounds, ALoopStaysBelowItsCount) {
  Sketch k;
  k.repeat(k.binary(Op::Min, k.length(kIn), k.length(Sketch::kOut)),
           [&](Id turn) { k.store(Sketch::kOut, turn, k.load(kIn, turn)); });
  EXPECT_EQ(guards(k.prepared()), 0);
}

TEST(Bounds, ABreakCoversTheRestOfTheTurn) {
  Sketch k;
  const Id i = k.variable(k.unit());
  k.loop([&] {
    k.exit(Op::BreakIf, k.unary(Op::Not, k.binary(Op::Lt, k.get(i), k.length(kIn))));
    k.output(k.load(kIn, k.get(i)));
    k.set(i, k.with_constant(Op::Add, k.get(i), 64));
  });
  EXPECT_EQ(guards(k.prepared()), 0);
  k.output(k.load(kIn, k.get(i)));
  EXPECT_EQ(guards(k.prepared()), 1);
}

TEST(Bounds, AnIndexThatMayWrapKeepsItsCheck) {
  Sketch k;
  k.output(k.load(k.declare(ir::Space::Shared, 64), k.with_constant(Op::Sub, k.unit(), 1)));
  EXPECT_EQ(guards(k.prepared()), 1);
}

TEST(Bounds, AnUncheckedLaunchKeepsOnlyMasks) {
  Sketch k;
  k.kernel().unchecked = true;
  const Id i = k.absolute_pos();
  const ir::Access masked{.memory = Sketch::kOut, .stride = 4, .alignment = 4, .guard = ir::Guard::Mask};
  k.access(Op::Store, DType::U32, masked, {i, k.less(i, 7), k.load(kIn, i)});
  for (const bool optimize : {true, false}) EXPECT_EQ(guards(k.prepared(full_target(), optimize)), 1);
}

}  // namespace
}  // namespace cubelet::passes
