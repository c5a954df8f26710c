// The mistakes that are found at comptime, each named with the user's file and line.
#include <cubelet/cubelet.hpp>

#include "support/errors.hpp"

namespace cubelet::test {
namespace {

struct Buffers {
  Out<int> ints;
  Out<Any> floats;
  Out<Any> bytes;
  Out<Vector<float>> pairs;
  Out<Vector<float>> quads;
};
using B = const Buffers&;
using Body = std::function<void(B)>;

void launch(const Body& body) {
  const Device device = Device::open("check");
  const auto floats = [&] { return device.zeros<float>(8); };
  device.launch(
      Kernel("mistaken", [&](Buffers buffers) { body(buffers); }), {.cubes = 1, .units = 64},
      {device.zeros<int>(8), floats(), device.zeros<std::uint8_t>(8), floats().vectorized(2), floats().vectorized(4)});
}

/// For a body that is written on the caller's line.
testing::AssertionResult refuses(const char* text, const Body& body, ErrorKind kind = ErrorKind::InvalidKernel,
                                 Location where = Location::here()) {
  return throws(kind, {line(0, where) + ": ", text}, [&] { launch(body); });
}

TEST(Scopes, AValueStaysInItsBranch) {
  const auto body = [](B b) {
    std::optional<I32> kept;
    if_(unit_pos() == 0, [&] {  //
      kept.emplace(b.ints[0] + 1);
    });
    b.ints[1] = *kept;
  };
  const std::array lines{line(-2), line(-5)};
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {lines[0] + ": ", "outside its branch", "starts at " + lines[1]},
                     [&] { launch(body); }));
}

TEST(Scopes, AValueStaysInItsLoop) {
  const auto body = [](B b) {
    std::vector<I32> kept;
    for (const I32 at : range(3)) kept.push_back(at);
    b.ints[0] = 1 + kept[0];
  };
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {line(-2) + ": ", "outside its loop", line(-3)}, [&] { launch(body); }));
}

TEST(Scopes, AnArrayFromOneArmIsNotSeenInTheOther) {
  const auto body = [](B) {
    std::optional<Local<int>> kept;
    if_(unit_pos() == 0, [&] { kept.emplace(4); }).else_([&] { (*kept)[0] = 1; });
  };
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {line(-2) + ": an array", "outside its branch"}, [&] { launch(body); }));
}

TEST(Scopes, AValueStaysInItsKernel) {
  std::optional<I32> kept;
  launch([&](B b) { kept.emplace(b.ints[0]); });
  EXPECT_TRUE(refuses("used outside its kernel", [&](B b) { b.ints[0] = *kept; }));
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {line(), "outside a kernel"}, [&] { std::ignore = *kept + 1; }));
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {line(), "outside a kernel"}, [] { absolute_pos(); }));
}

TEST(Scopes, APlainBreakOrReturnCannotLeaveADeviceLoop) {
  for (const bool returns : {false, true}) {
    const auto body = [&](B b) {
      for (const I32 at : range(3)) {
        b.ints[at] = 1;
        if (returns) return;
        break;
      }
    };
    EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {line(-6) + ": a plain break", "break_if()"}, [&] { launch(body); }));
  }
}

TEST(Control, IsCheckedAsItIsRecorded) {
  EXPECT_TRUE(refuses("break_if() is outside any device loop", [](B) { break_if(true); }));
  EXPECT_TRUE(refuses("continue_if() is outside any device loop", [](B) { continue_if(true); }));
  EXPECT_TRUE(refuses("step of this range is 0", [](B) { std::ignore = range(0, 4, 0); }));
  EXPECT_TRUE(refuses("runs over integers, and this is f32", [](B b) { std::ignore = range(b.floats[0]); }));
  EXPECT_TRUE(refuses("case 1 twice", [](B b) { switch_(b.ints[0]).case_(1, [] {}).case_({2, 1}, [] {}); }));
}

TEST(HostNumbers, MustFitTheOtherOperand) {
  EXPECT_TRUE(refuses("300 does not fit u8", [](B b) { b.bytes[0] = b.bytes[1] + 300; }));
  EXPECT_TRUE(refuses("0.5 does not fit i32", [](B b) { b.ints[0] *= 0.5; }));
  EXPECT_TRUE(refuses("-1 does not fit u32", [](B) { std::ignore = unit_pos() < -1; }));
  EXPECT_TRUE(refuses("2147483648 does not fit i32", [](B b) { b.ints[0] = 1U << 31U; }));
  EXPECT_TRUE(refuses("70000 does not fit f16", [](B) { std::ignore = F16(70000); }));
  EXPECT_TRUE(refuses("1e+300 does not fit f32", [](B b) { b.floats[0] = min(b.floats[0], 1e300); }));
  EXPECT_TRUE(refuses("256 does not fit u8", [](B b) { switch_(b.bytes[0]).case_(256, [] {}); }));
}

TEST(Lines, AreTheUsersAndNeverALibrarys) {
  const auto assigns = [](B b) {
    I32 number = b.ints[0];
    number = 0.5;
  };
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {line(-2) + ": the host number"}, [&] { launch(assigns); }));

  std::vector<I32> kept;
  const auto swaps = [&](B b) { if_(true, [&] { kept.assign(2, b.ints[0] += 1); }), std::swap(kept[0], kept[1]); };
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {line(-1) + ": a value made at " + line(-1)}, [&] { launch(swaps); }));
}

TEST(AnyValues, AreCheckedAtComptime) {
  EXPECT_TRUE(refuses("mixed types: u8 where f32", [](B b) { std::ignore = b.floats[0] + b.bytes[0]; }));
  EXPECT_TRUE(refuses("mixed types: i32 where f32", [](B b) { b.floats[0] = b.ints[0]; }));
  EXPECT_TRUE(refuses("shl does not work on f32", [](B b) { b.floats[0] <<= 1; }));
  EXPECT_TRUE(refuses("sqrt does not work on u8", [](B b) { sqrt(b.bytes[0]); }));
  EXPECT_TRUE(refuses("e4m3, which is only for storage", [](B b) { std::ignore = -cast(b.floats[0], DType::E4M3); }));
  EXPECT_TRUE(refuses("an index must be an integer", [](B b) { b.ints[b.floats[0]] = 1; }));
  EXPECT_TRUE(refuses("bit_cast from u8 to f32", [](B b) { bit_cast<float>(b.bytes[0]); }));
  EXPECT_TRUE(refuses("drop the imaginary part", [](B b) { cast<float>(make_complex(b.floats[0], 1)); }));
  EXPECT_TRUE(refuses("floor_mod work on integers", [](B b) { floor_mod(b.floats[0], 2); }));
  EXPECT_TRUE(refuses("nothing tells which type", [](B) { const Shared<Any> open(4); }));
}

TEST(VectorValues, AreCheckedAtComptime) {
  EXPECT_TRUE(refuses("width 2 and 4 are mixed", [](B b) { std::ignore = b.pairs[0] + b.quads[0]; }));
  EXPECT_TRUE(refuses("no lane 2 in a vector of width 2", [](B b) { std::ignore = b.pairs[0].lane(2); }));
  EXPECT_TRUE(refuses("nothing tells how wide", [](B) { const Local<Vector<float>> open(4); }));
  EXPECT_TRUE(refuses("3 is not", [](B) { splat(1.0F, 3); }, ErrorKind::InvalidArgument));
}

TEST(Arrays, AreCheckedWhereTheyAreDeclared) {
  constexpr ErrorKind kLimit = ErrorKind::LimitExceeded;
  EXPECT_TRUE(refuses("at least 1 element", [](B) { const Shared<int> none(0); }));
  EXPECT_TRUE(refuses("Shared needs 4194304 bytes", [](B) { const Shared<int> large(1 << 20); }, kLimit));
  EXPECT_TRUE(refuses("of local memory", [](B) { const Local<int> huge(INT64_MAX); }, kLimit));
}

TEST(Atomics, NeedATypeAndAnOrderThatSuitThem) {
  constexpr Ordering kRelease{MemoryOrder::Release};
  EXPECT_TRUE(refuses("atomic_add does not work on u8", [](B b) { atomic_add(b.bytes, 0, 1); }));
  EXPECT_TRUE(refuses("atomic_xor does not work on f32", [](B b) { atomic_xor(b.floats, 0, 1); }));
  EXPECT_TRUE(refuses("has no atomics", [](B) { atomic_add(Local<int>(1), 0, 1); }));
  EXPECT_TRUE(refuses("Relaxed or Acquire", [&](B b) { atomic_load(b.ints, 0, kRelease); }));
}

TEST(Print, NeedsAFormatThatSuitsItsArguments) {
  EXPECT_TRUE(refuses("with its 1 argument", [](B b) { print("{} {}", b.ints[0]); }));
  EXPECT_TRUE(refuses("the format \"{:x}\"", [](B b) { print("{:x}", b.floats[0]); }));
  EXPECT_TRUE(refuses("the format \"{\"", [](B) { print("{"); }));
}

TEST(Uniformity, BarriersAndPlaneOperationsNeedIt) {
  const auto sync = [](Location where = Location::here()) { return [where] { sync_cube(where); }; };
  EXPECT_TRUE(refuses("depends on unit_pos()", [&](B) { if_(unit_pos() < 8, sync()); }));
  EXPECT_TRUE(refuses("depends on plane_pos()", [&](B) { if_(plane_pos() == 0, sync()); }));
  EXPECT_TRUE(refuses("a read of an Out", [&](B b) { if_(b.ints[0] == 0, sync()); }));
  EXPECT_TRUE(refuses("in a loop", [&](B) { while_([] { return unit_pos() > 99; }, sync()); }));
  EXPECT_TRUE(refuses("follows return_if()", [](B) { return_if(absolute_pos() > 3), sync_storage(); }));
  EXPECT_TRUE(refuses("every unit of a plane", [](B) { if_(unit_pos() < 8, [] { plane_sum(unit_pos()); }); }));
  EXPECT_TRUE(refuses("Use plane_shuffle()", [](B b) { plane_broadcast(b.ints[0], unit_pos()); }));
}

TEST(Limits, OnNestingIsAHundred) {
  const std::function<void(B, int)> nest = [&](B b, int depth) {
    if (depth > 0) if_(b.ints[0] < depth, [&] { nest(b, depth - 1); });
    if_(unit_pos() == 0, [&] { b.floats[0] += 1; });
  };
  launch([&](B b) { nest(b, 99); });
  const std::array lines{line(-4)};
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {lines[0], "more than 100 deep"},
                     [&] { launch([&](B b) { nest(b, INT32_MAX); }); }));
}

TEST(Limits, OnLengthStopAPlainLoopThatWouldNeverEnd) {
  const auto body = [](B) {
    for (U32 x = unit_pos();;) x *= x;
  };
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {line(-2), "more than 1000000 operations"}, [&] { launch(body); }));
}

}  // namespace
}  // namespace cubelet::test
