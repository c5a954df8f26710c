// Elementwise work, copies and permutations, by every strategy, beside loops on the host.
#include <cubelet/kernels/elementwise.hpp>
#include <cubelet/lang/language.hpp>

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/elementwise/plan.hpp"
#include "kernels/support/cases.hpp"

namespace cubelet::test {
namespace {

using kernels::Input;
using kernels::Output;
using kernels::Positions;
using kernels::detail::mapping::copy_as;
using kernels::detail::mapping::Plan;
using kernels::detail::mapping::Strategy;

/// The interpreter compiles nothing, so it takes more cases.
int cases(int count) { return is_interpreter() ? 8 * count : count; }

Plan any_plan(Case& random, Strategy strategy) {
  const auto power = [&](int low, int high) { return 1 << random.between(low, high); };
  return {strategy, power(3, 7), power(0, 3), power(0, 1), power(9, 13), random.one_in(3)};
}

Table permuted(const Table& x, const std::vector<int>& axes) {
  Shape shape;
  for (const int axis : axes) shape.push_back(x.shape[axis]);
  Table y(shape, x.dtype);
  Point from(axes.size());
  for (std::int64_t place = 0; place < y.size(); ++place) {
    const Point at = y.point_of(place);
    for (std::size_t axis = 0; axis < axes.size(); ++axis) from[axes[axis]] = at[axis];
    y.real[place] = x(from);
    y.imaginary[place] = x.imaginary[x.place_of(from)];
  }
  return y;
}

Array empty(const Shape& shape, DType dtype) { return {device().empty(dtype, Table(shape, dtype).size()), shape}; }

class EachStrategy : public testing::TestWithParam<Strategy> {};

TEST_P(EachStrategy, CopiesBetweenAnyLayouts) {
  for_each_case(cases(4), [](Case& random) {
    const Shape shape = random.shape(static_cast<int>(random.between(2, 6)), 6000);
    const Table x = random.table(shape,
                                 random.dtype({DType::Bool, DType::U8, DType::E4M3, DType::I16, DType::BF16, DType::F32,
                                               DType::I64, DType::C64, DType::C128}),
                                 -99, 99);
    const Array y = random.blank(shape, x.dtype);
    copy_as("copy", random.place(x), y, any_plan(random, GetParam()));
    EXPECT_TRUE(matches(download(y), x));
  });
}

TEST_P(EachStrategy, BroadcastsAndCastsIntoSeveralOutputs) {
  for_each_case(cases(3), [](Case& random) {
    const Shape shape = random.shape(static_cast<int>(random.between(2, 4)), 5000);
    const auto operand = [&] {
      Shape own(shape.begin() + (random.one_in(3) ? 1 : 0), shape.end());
      for (std::int64_t& extent : own) extent = random.one_in(4) ? 1 : extent;
      return random.table(own, random.dtype({DType::I8, DType::I16, DType::I32, DType::I64}), -99, 99);
    };
    const Table a = operand();
    const Table b = operand();
    const Table c = operand();
    const Array sum = random.blank(shape, random.dtype({DType::I32, DType::F32, DType::F64}));
    const Array product = random.blank(shape, DType::I16);
    // Its low bits are those of 0, and it makes the launch's indices wide.
    const std::int64_t first = random.one_in(3) && is_supported(DType::U64) ? std::int64_t{1} << 40U : 0;
    const Positions positions(shape, Positions(shape).steps(), first, first == 0 ? DType::U32 : DType::U64);
    const auto add = [](const I32& x, const I32& y) { return x + y; };
    const auto both = [](const I32& x, const I32& y, const I32& position) { return std::pair(x + position, x * y); };
    copy_as("copy", Input(add, {random.place(a), random.place(b)}, DType::I32),
            Output({sum, product}, both, {random.place(c), positions}), any_plan(random, GetParam()));

    Table sums(shape, DType::I32);
    Table products(shape, DType::I32);
    for (std::int64_t place = 0; place < sums.size(); ++place) {
      const Point at = sums.point_of(place);
      sums.real[place] = a(at) + b(at) + place;
      products.real[place] = (a(at) + b(at)) * c(at);
    }
    EXPECT_TRUE(matches(download(sum), sums));
    EXPECT_TRUE(matches(download(product), products));
  });
}

INSTANTIATE_TEST_SUITE_P(Elementwise, EachStrategy, testing::Values(Strategy::Flat, Strategy::Rows, Strategy::Tiles));

TEST(Elementwise, AddsATransposeInPlace) {
  const Table a = Case(1).table({70, 132}, DType::F32, -1, 1);
  const Table b = Case(2).table({132, 70}, DType::F32, -1, 1);
  const Array sum = upload(a);
  kernels::elementwise([](auto x, auto y) { return x + y; }, {sum, upload(b).permuted({1, 0})}, {sum});
  Table expected = permuted(b, {1, 0});
  for (std::int64_t place = 0; place < a.size(); ++place) expected.real[place] += a.real[place];
  EXPECT_TRUE(matches(download(sum), expected));
}

TEST(Elementwise, OddRowsTakeARowAndAColumn) {
  const Table x = Case(1).table({301, 27}, DType::I16, -99, 99);
  const Table row = Case(2).table({27}, DType::I16, -99, 99);
  const Table column = Case(3).table({301, 1}, DType::I16, -99, 99);
  const Array y = empty(x.shape, DType::I16);
  kernels::elementwise([](auto a, auto b, auto c) { return a * b + c; }, {upload(x), upload(row), upload(column)}, {y});
  Table expected = x;
  for (std::int64_t place = 0; place < x.size(); ++place) {
    expected.real[place] = x.real[place] * row.real[place % 27] + column.real[place / 27];
  }
  EXPECT_TRUE(matches(download(y), expected));
}

TEST(Elementwise, ALongOutputMayStartAnywhere) {
  constexpr std::int64_t kCount = (1 << 20) + 5;
  const Buffer<std::uint8_t> y = device().zeros<std::uint8_t>(kCount + 4);
  kernels::iota(Array(y, {kCount}, {1}, 3), 1);
  std::vector<std::uint8_t> expected(y.size());
  std::iota(expected.begin() + 3, expected.end() - 1, std::uint8_t{1});
  EXPECT_TRUE(y.download() == expected);
}

TEST(Elementwise, AnOutputMayLieWithinAnother) {
  constexpr std::int64_t kRow = 2048;
  const Buffer<int> y = device().zeros<int>(4 * kRow + 1);
  const Array inner(y, {2, kRow}, {kRow, 1}, kRow + 1);
  const Array outer(y, {2, kRow}, {3 * kRow + 1, 1});
  kernels::elementwise([](const I32& i) { return std::pair(i, -i); }, {Positions({2, kRow})}, {inner, outer});
  Table expected({2, kRow}, DType::I32);
  std::iota(expected.real.begin(), expected.real.end(), 0);
  EXPECT_TRUE(matches(download(inner), expected));
  for (long double& number : expected.real) number = -number;
  EXPECT_TRUE(matches(download(outer), expected));
}

TEST(Elementwise, NoElementsAndNoAxesWork) {
  const Buffer<float> y = device().zeros<float>(1);
  kernels::fill(Array(y, {0, 3}), 1.0F);
  kernels::iota(Array(y, {3, 0}), 1);
  kernels::permute(Array(y, {0, 3}), Array(y, {3, 0}), {1, 0});
  EXPECT_EQ(y.download()[0], 0);
  kernels::permute(2.0F, Array(y, {}), {});
  EXPECT_EQ(y.download()[0], 2);
}

TEST(Permute, MovesEveryElementOfAwkwardShapes) {
  const auto moves = [](const Shape& shape, const std::vector<int>& axes, DType dtype) {
    const Table x = Case(1).table(shape, dtype, -100, 100);
    const Table expected = permuted(x, axes);
    const Array y = empty(expected.shape, dtype);
    kernels::permute(upload(x), y, axes);
    return matches(download(y), expected);
  };
  EXPECT_TRUE(moves({27, 31, 31}, {2, 0, 1}, DType::F32));
  EXPECT_TRUE(moves({6000, 3}, {1, 0}, DType::U8));
  EXPECT_TRUE(moves({251, 2, 125}, {2, 1, 0}, DType::I8));
  EXPECT_TRUE(moves({3, 3000}, {1, 0}, DType::BF16));
  EXPECT_TRUE(moves({40, 50, 3}, {1, 0, 2}, DType::C64));
  EXPECT_TRUE(moves(Shape(14, 2), {13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}, DType::I32));
}

TEST(Permute, TakesAnyOrderOfManySmallAxes) {
  for_each_case(cases(2), [](Case& random) {
    Shape shape(random.between(10, kMaxRank), 1);
    for (std::int64_t size = 1; size < 6000;) {
      std::int64_t& extent = shape[random.between(0, std::ssize(shape) - 1)];
      size = size / extent * (extent + 1);
      ++extent;
    }
    const Table x = random.table(shape, random.dtype({DType::U8, DType::F16, DType::F32, DType::C128}), -99, 99);
    const std::vector<int> axes = random.permutation(static_cast<int>(shape.size()));
    const Table expected = permuted(x, axes);
    const Array y = empty(expected.shape, x.dtype);
    kernels::permute(upload(x), y, axes);
    EXPECT_TRUE(matches(download(y), expected));
  });
}

TEST(Permute, ALargeOneIsTunedOnceAndNeverWithinACapture) {
  if (is_interpreter() || device().properties().kind == DeviceKind::Software) {
    GTEST_SKIP() << "trials of 32 MiB take too long on this device";
  }
  constexpr int kRows = 2051;
  constexpr int kColumns = 4099;
  const Device fresh = open_another_device();
  const Array x(fresh.empty<int>(kRows * kColumns), {kRows, kColumns});
  const Buffer<int> y = fresh.empty<int>(x.size());
  kernels::iota(x);
  const auto transpose = [&] { kernels::permute(x, Array(y, {kColumns, kRows}), {1, 0}); };
  const auto is_right_after = [&](const std::function<void()>& work) {
    y.fill(-1);
    work();
    int place = 0;
    return std::ranges::all_of(y.download(), [&](int number) {
      const int own = place++;
      return number == own % kRows * kColumns + own / kRows;
    });
  };
  EXPECT_TRUE(is_right_after([&] { fresh.capture(transpose).replay(); }));
  EXPECT_EQ(fresh.stats().tunings, 0U);
  EXPECT_TRUE(is_right_after(transpose));
  EXPECT_TRUE(is_right_after(transpose));
  EXPECT_EQ(fresh.stats().tunings, 1U);
}

TEST(Permute, AFunctorSeesNothingBeyondTheEdges) {
  const Table x = Case(1).table({70, 45}, DType::F32, 1, 2);
  const Array y = empty({45, 70}, DType::F32);
  const auto positive = [](const F32& number) {
    assert_(number > 0, "it is not an element");
    return number;
  };
  kernels::permute(Input(positive, {upload(x)}), y, {1, 0});
  EXPECT_TRUE(matches(download(y), permuted(x, {1, 0})));
}

TEST(Permute, TilesAreCutToFitABinding) {
  const Device small = Device::open("check:binding_bytes=16384");
  const Table x = Case(1).table({90, 110}, DType::F32, -1, 1);
  const Array source(small.zeros<float>(x.size()), x.shape);
  const Array target(small.zeros<float>(x.size()), {110, 90});
  write(x, source);
  kernels::permute(source, target, {-1, -2});
  EXPECT_TRUE(matches(download(target), permuted(x, {1, 0})));
}

TEST(Permute, WrongAxesAndShapesAreNamed) {
  const Array x = empty({2, 3}, DType::F32);
  const auto refused = [&](std::initializer_list<std::string> parts, const std::vector<int>& axes) {
    return throws(ErrorKind::InvalidArgument, parts, [&] { kernels::permute(x, x, axes); });
  };
  EXPECT_TRUE(refused({"permute", "[0]", "one for each", "[2, 3]"}, {0}));
  EXPECT_TRUE(refused({"permute", "[1, -1]", "twice"}, {1, -1}));
  EXPECT_TRUE(refused({"permute", "no axis 2"}, {0, 2}));
  EXPECT_TRUE(refused({"permute", "[2, 3]", "needs [3, 2]"}, {1, 0}));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"elementwise", "[3, 2]", "broadcast", "[2, 3]"},
                     [&] { kernels::elementwise([](auto a) { return a; }, {x.permuted({1, 0})}, {x}); }));
}

TEST(Fill, CastsItsValueAndLeavesTheGaps) {
  for_each_case(cases(2), [](Case& random) {
    const Shape shape = random.shape(3, 5000);
    const Array y = random.blank(shape, random.dtype({DType::Bool, DType::I8, DType::F16, DType::U32, DType::C128}));
    kernels::fill(y, 2.5F);
    Table expected(shape, DType::F32);
    std::ranges::fill(expected.real, 2.5);
    EXPECT_TRUE(matches(download(y), expected));
  });
}

TEST(Iota, CountsInRowMajorOrderWhateverTheLayout) {
  for_each_case(cases(2), [](Case& random) {
    const Shape shape = random.shape(3, 5000);
    const Array y = random.blank(shape, random.dtype({DType::I8, DType::U16, DType::BF16, DType::I32, DType::F32,
                                                      DType::I64, DType::F64, DType::C64}));
    kernels::iota(y, 100, -3);
    Table expected(shape, DType::I64);
    for (std::int64_t place = 0; place < expected.size(); ++place) expected.real[place] = 100 - 3 * place;
    EXPECT_TRUE(matches(download(y), expected));
  });
}

TEST(Iota, ComputesInATypeThatHoldsItsNumbers) {
  const Buffer<int> whole = device().empty<int>(4);
  kernels::iota(whole, 1, 0.75F);
  EXPECT_EQ(whole.download(), (std::vector{1, 1, 2, 3}));
  if (!is_supported(DType::I64)) GTEST_SKIP() << "the device has no 64-bit integers";
  const Buffer<std::int64_t> wide = device().empty<std::int64_t>(3);
  kernels::iota(wide, 0, 2'000'000'000);
  EXPECT_EQ(wide.download(), (std::vector<std::int64_t>{0, 2'000'000'000, 4'000'000'000}));
}

}  // namespace
}  // namespace cubelet::test
