// Lowered kernels, run on a machine that has only the core, against results worked out on the host.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "passes/machine.hpp"
#include "passes/sketch.hpp"

namespace cubelet::passes {
namespace {

struct Shape {
  std::uint32_t units;
  std::uint32_t plane_dim;
  int narrowest;
  int widest;
};

// Full and partial planes, of a fixed width and of one that is known only at run time.
constexpr std::array<Shape, 11> kShapes{{{16, 8, 8, 8},
                                         {4, 8, 8, 8},
                                         {3, 8, 8, 8},
                                         {23, 8, 8, 8},
                                         {5, 1, 1, 1},
                                         {70, 64, 64, 64},
                                         {32, 4, 4, 16},
                                         {32, 16, 4, 16},
                                         {8, 4, 4, 16},
                                         {21, 4, 4, 16},
                                         {21, 16, 4, 16}}};

using Numbers = std::vector<std::int64_t>;

std::uint64_t encode(std::int64_t number, DType type) {
  if (is_float(type)) return detail::encode_float(static_cast<double>(number), type);
  return static_cast<std::uint64_t>(number) & ir::mask_of(type);
}

// `expect` is given a plane's numbers and a unit's place among them. Where it gives nothing, any result will do.
void check_planes(DType type, const std::function<std::int64_t(std::uint32_t unit)>& number,
                  const std::function<Id(Sketch&, Id)>& operation,
                  const std::function<std::optional<std::int64_t>(const Numbers&, std::size_t, std::size_t)>& expect) {
  for (const Shape& shape : kShapes) {
    Sketch k(shape.units);
    k.output(operation(k, k.load(Sketch::kIn, k.unit(), type)));
    Launch launch{.output = Words(shape.units), .plane_dim = shape.plane_dim, .like_hardware = true};
    for (std::uint32_t unit = 0; unit < shape.units; ++unit) launch.input.push_back(encode(number(unit), type));
    const Words output = execute(k.prepared(bare_target(shape.narrowest, shape.widest)), launch);

    for (std::uint32_t unit = 0; unit < shape.units; ++unit) {
      const std::uint32_t first = unit - unit % shape.plane_dim;
      Numbers plane;
      for (auto other = first; other < std::min(first + shape.plane_dim, shape.units); ++other) {
        plane.push_back(number(other));
      }
      const auto expected = expect(plane, unit - first, shape.plane_dim);
      if (!expected) continue;
      ASSERT_EQ(output[unit], encode(*expected, type))
          << name_of(type) << ", unit " << unit << " of " << shape.units << ", planes of " << shape.plane_dim;
    }
  }
}

std::int64_t small(std::uint32_t unit) { return static_cast<std::int64_t>(unit * 7 % 11) - 4; }
std::int64_t factor(std::uint32_t unit) { return unit % 9 == 2 ? -2 : 1; }

TEST(LowerPlanes, ReductionsAndScans) {
  enum class Reach { All, Inclusive, Exclusive };
  struct Row {
    Op op;
    Op step;
    Reach reach;
  };
  for (const Row& row : std::initializer_list<Row>{{Op::PlaneSum, Op::Add, Reach::All},
                                                   {Op::PlaneProduct, Op::Mul, Reach::All},
                                                   {Op::PlaneMin, Op::Min, Reach::All},
                                                   {Op::PlaneMax, Op::Max, Reach::All},
                                                   {Op::PlaneInclusiveSum, Op::Add, Reach::Inclusive},
                                                   {Op::PlaneExclusiveSum, Op::Add, Reach::Exclusive},
                                                   {Op::PlaneInclusiveProduct, Op::Mul, Reach::Inclusive},
                                                   {Op::PlaneExclusiveProduct, Op::Mul, Reach::Exclusive}}) {
    SCOPED_TRACE(ir::info(row.op).name);
    const auto expect = [&](const Numbers& plane, std::size_t lane, std::size_t) {
      if (row.step == Op::Min) return *std::min_element(plane.begin(), plane.end());
      if (row.step == Op::Max) return *std::max_element(plane.begin(), plane.end());
      const std::size_t end = row.reach == Reach::All ? plane.size() : lane + (row.reach == Reach::Inclusive ? 1 : 0);
      std::int64_t result = row.step == Op::Mul ? 1 : 0;
      for (std::size_t at = 0; at < end; ++at) result = row.step == Op::Mul ? result * plane[at] : result + plane[at];
      return result;
    };
    for (const DType type : {DType::I8, DType::I32, DType::I64, DType::F16, DType::F32, DType::F64}) {
      check_planes(
          type, row.step == Op::Mul ? factor : small, [&](Sketch& k, Id x) { return k.unary(row.op, x); }, expect);
    }
  }
}

TEST(LowerPlanes, Votes) {
  const auto vote = [](std::uint32_t unit) { return unit % 13 < 9 ? 1 : 0; };
  for (const Op op : {Op::PlaneAll, Op::PlaneAny}) {
    check_planes(
        DType::U32, vote, [&](Sketch& k, Id x) { return k.unary(op, k.cast(x, DType::Bool)); },
        [&](const Numbers& plane, std::size_t, std::size_t) {
          return op == Op::PlaneAll ? *std::min_element(plane.begin(), plane.end())
                                    : *std::max_element(plane.begin(), plane.end());
        });
  }
  for (const std::size_t word : {0, 1, 3}) {
    check_planes(
        DType::U32, vote,
        [&](Sketch& k, Id x) { return k.emit(Op::PlaneBallot, DType::U32, {k.cast(x, DType::Bool)}, word); },
        [&](const Numbers& plane, std::size_t, std::size_t) {
          std::int64_t bits = 0;
          for (std::size_t lane = 0; lane < plane.size(); ++lane)
            bits |= lane / 32 == word ? plane[lane] << lane % 32 : 0;
          return bits;
        });
  }
}

TEST(LowerPlanes, ShufflesOfEveryWidth) {
  for (const Op op : {Op::PlaneBroadcast, Op::PlaneShuffle, Op::PlaneShuffleXor}) {
    for (const DType type : {DType::E4M3, DType::I16, DType::U32, DType::F32, DType::I64, DType::F64}) {
      check_planes(
          type, small, [&](Sketch& k, Id x) { return k.binary(op, x, k.u32(66)); },
          [&](const Numbers& plane, std::size_t lane, std::size_t width) {
            const std::size_t source = (op == Op::PlaneShuffleXor ? lane ^ 66U : 66) % width;
            return source < plane.size() ? std::optional(plane[source]) : std::nullopt;
          });
    }
  }
}

TEST(LowerPlanes, PositionsGoOnlyWhenTheWidthIsFixed) {
  Sketch k;
  const Id first = k.binary(Op::Mul, k.emit(Op::PlanePos, DType::U32), k.emit(Op::PlaneDim, DType::U32));
  k.output(k.binary(Op::Sub, first, k.emit(Op::UnitPosInPlane, DType::U32)));
  EXPECT_EQ(stored(k.prepared(full_target(8, 8))), "sub(mul(shr(unit_pos, 3), 8), and(unit_pos, 7))");
  EXPECT_EQ(count(k.prepared(full_target(8, 16)), Op::PlaneDim), 1);
}

TEST(LowerPlanes, ANarrowSumUsesTheNativeWideOne) {
  Sketch k;
  k.output(k.unary(Op::PlaneSum, k.load(Sketch::kIn, k.unit(), DType::BF16)));
  Target target = full_target();
  target.is_native = [](const Kernel&, const Instruction& one) { return one.op == Op::Cast || one.type == DType::F32; };
  EXPECT_TRUE(stored(k.prepared(target)).starts_with("cast(plane_sum(cast(load("));
}

// Each unit applies `op` with its number to the first element; the last is out of bounds and must change nothing.
double contend(Op op, DType type, double start, const std::vector<double>& numbers) {
  Sketch k(static_cast<std::uint32_t>(numbers.size() + 1));
  const Id place = k.cast(k.with_constant(Op::Eq, k.unit(), numbers.size()), DType::U32);
  k.checked(op, type, Sketch::kOut, place, {k.load(Sketch::kIn, k.unit(), type)});
  Launch launch{.output = {detail::encode_float(start, type)}};
  for (const double number : numbers) launch.input.push_back(detail::encode_float(number, type));
  return detail::decode_float(execute(k.prepared(bare_target()), launch)[0], type);
}

TEST(LowerAtomics, FloatsUnderContention) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const DType type : {DType::F32, DType::F64}) {
    EXPECT_EQ(contend(Op::AtomicAdd, type, 0.5, {1, 2, 3, 4}), 10.5);
    EXPECT_EQ(contend(Op::AtomicMin, type, 9, {5, 2, 7}), 2);
    EXPECT_EQ(contend(Op::AtomicMax, type, -9, {-5, -2, -7}), -2);
    EXPECT_EQ(contend(Op::AtomicExchange, type, 1, {3}), 3);
    EXPECT_EQ(contend(Op::AtomicStore, type, 1, {4}), 4);
    EXPECT_TRUE(std::signbit(contend(Op::AtomicMin, type, 0.0, {-0.0, 0.0})));
    for (const Op op : {Op::AtomicAdd, Op::AtomicMin, Op::AtomicMax}) {
      EXPECT_TRUE(std::isnan(contend(op, type, 0, {1, kNan, -1})));
    }
  }
}

TEST(LowerAtomics, EachUnitGetsTheValueThatItReplaced) {
  Sketch k(4);
  k.output(k.checked(Op::AtomicAdd, DType::F32, Sketch::kOut, k.u32(4), {k.real(DType::F32, 1)}));
  Words output = execute(k.prepared(bare_target()), {.output = Words(5)});
  std::sort(output.begin(), output.end());
  for (int place = 0; place < 5; ++place) EXPECT_EQ(output[place], encode(place, DType::F32));
}

// A plane minimum needs casts and a float minimum, and those need shifts that must then be made safe.
TEST(Lower, GoesOnUntilOnlyTheCoreIsLeft) {
  Sketch k(4);
  k.output(k.unary(Op::Sqrt, k.unary(Op::PlaneMin, k.load(Sketch::kIn, k.unit(), DType::F16))));
  Target target = full_target();
  target.is_native = [](const Kernel&, const Instruction&) { return false; };
  Launch launch{.output = Words(4), .like_hardware = true};
  for (const int number : {25, 9, 49, 16}) launch.input.push_back(encode(number, DType::F16));
  for (const bool optimize : {true, false}) {
    const Kernel kernel = k.prepared(target, optimize);
    EXPECT_FALSE(needs_lowering(kernel, target));
    EXPECT_EQ(execute(kernel, launch), Words(4, encode(3, DType::F16)));
  }
}

TEST(SafeIntegers, DivisionNeverTraps) {
  constexpr std::uint64_t kMin = 0x80000000;
  constexpr std::uint64_t kMinusOne = 0xFFFFFFFF;
  for (const bool optimize : {true, false}) {
    const auto divide = [&](Op op, DType type) {
      Sketch k(4);
      k.output(k.binary(op, k.parameter(2, type), k.load(Sketch::kIn, k.unit(), type)));
      return execute(k.prepared(full_target(), optimize),
                     {.input = {0, kMinusOne, 1, 3}, .output = Words(4), .parameters = {kMin}, .like_hardware = true});
    };
    EXPECT_EQ(divide(Op::Div, DType::I32), (Words{0, kMin, kMin, encode(-715827882, DType::I32)}));
    EXPECT_EQ(divide(Op::Rem, DType::I32), (Words{0, 0, 0, encode(-2, DType::I32)}));
    EXPECT_EQ(divide(Op::Div, DType::U32), (Words{0, 0, kMin, 715827882}));
    EXPECT_EQ(divide(Op::Rem, DType::U32), (Words{0, kMin, 0, 2}));
  }
}

TEST(SafeIntegers, TestsThatCannotFailAreDropped) {
  Sketch k(32);
  k.output(k.binary(Op::Shl, k.parameter(2), k.unit()));
  EXPECT_EQ(stored(k.prepared()), "shl(parameter#2, unit_pos)");
  k.output(k.binary(Op::Shl, k.unit(), k.parameter(2)));
  EXPECT_EQ(stored(k.prepared()), "shl(unit_pos, and(parameter#2, 31))");
  k.output(k.binary(Op::Div, k.parameter(2), k.with_constant(Op::Add, k.unit(), 1)));
  EXPECT_EQ(stored(k.prepared()), "div(parameter#2, add(unit_pos, 1))");
  const Id divisor = k.parameter(3, DType::I32);
  k.branch(k.binary(Op::Lt, k.constant(DType::I32, 0), divisor),
           [&] { k.output(k.binary(Op::Div, k.parameter(4, DType::I32), divisor)); });
  EXPECT_EQ(stored(k.prepared()), "div(parameter#4, parameter#3)");
}

}  // namespace
}  // namespace cubelet::passes
