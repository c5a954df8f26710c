// The public reductions: special values, accuracy, functors, overlap and errors.
#include <cubelet/kernels.hpp>

#include <cmath>
#include <numbers>

#include "kernels/support/cases.hpp"

namespace cubelet::test {
namespace {

using kernels::Input;
using kernels::Nans;
using kernels::Output;
using kernels::Positions;
using Floats = std::vector<float>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr ErrorKind kInvalid = ErrorKind::InvalidArgument;

Array empty(const Shape& shape, DType dtype = DType::F32) { return upload(Table(shape, dtype)); }

/// Rows of four, one after another. All share their kernels.
Array rows(const Floats& numbers) { return {device().upload(numbers), {std::ssize(numbers) / 4, 4}}; }

/// What `function` writes to an output of this shape.
template <class Function>
Table result(const Shape& shape, DType dtype, const Function& function) {
  const Array y = empty(shape, dtype);
  function(y);
  return download(y);
}

/// Whether it writes these numbers, within some roundings of f32.
template <class Function>
testing::AssertionResult gives(const std::vector<long double>& expected, const Function& function, int roundings = 0) {
  const Shape shape{std::ssize(expected)};
  return matches(result(shape, DType::F32, function), {shape, DType::F32, expected},
                 roundings * epsilon_of(DType::F32));
}

TEST(Reduce, PropagatesOrOmitsNan) {
  const Array x = rows({1, kNan, 3, kNan, kNan, kNan, kNan, kNan, 5, 9, 9, 2});
  EXPECT_TRUE(gives({kNan, kNan, 9}, [&](const Array& y) { kernels::max(x, y, 1); }));
  EXPECT_TRUE(gives({3, kNan, 9}, [&](const Array& y) { kernels::max(x, y, 1, {Nans::Omit}); }));
  EXPECT_TRUE(gives({2, kNan, 6.25}, [&](const Array& y) { kernels::mean(x, y, 1, {Nans::Omit}); }));
  const Buffer<int> places = device().empty<int>(3);
  kernels::argmax(x, places, 1);
  EXPECT_EQ(places.download(), (std::vector{1, 0, 1}));
  kernels::argmin(x, places, 1, {Nans::Omit});
  EXPECT_EQ(places.download(), (std::vector{0, 0, 3}));
}

TEST(Reduce, FindsExtremesOfAnySize) {
  const Array x =
      rows({-40000, -50000, -40000, -50000, -kInfinity, -kInfinity, -kInfinity, -kInfinity, -1, -0.0F, 0, -1});
  EXPECT_TRUE(gives({-40000, -kInfinity, 0}, [&](const Array& y) { kernels::max(x, y, 1); }));
  const Buffer<int> places = device().empty<int>(3);
  kernels::argmax(x, places, 1);
  EXPECT_EQ(places.download(), (std::vector{0, 0, 1}));
  kernels::argmax(rows({0, -kInfinity, kInfinity, 0, kInfinity, -kInfinity, 0, kNan, 3e38F, 3e38F, -3e38F, -3.1e38F}),
                  places, 1);
  EXPECT_EQ(places.download(), (std::vector{2, 3, 0}));
}

TEST(Reduce, GivesTiesInDifferentCubesToTheLowestIndex) {
  constexpr int kCount = 200'000;
  Floats numbers(kCount, 5);
  numbers[70'001] = numbers[70'002] = numbers[190'000] = 9;
  const Buffer<float> x = device().upload(numbers);
  const Buffer<int> place = device().empty<int>(1);
  kernels::argmax(x, place);
  EXPECT_EQ(place.download()[0], 70'001);
  kernels::argmax(Array(x, {kCount}, {-1}, kCount - 1), place);
  EXPECT_EQ(place.download()[0], kCount - 1 - 190'000);
}

TEST(Reduce, AccumulatesInAWiderType) {
  const auto halves = [](int count, float value) { return device().upload(std::vector<Float16>(count, value)); };
  EXPECT_EQ(result({}, DType::F16, [&](const Array& y) { kernels::mean(halves(1000, 100), y); }).real[0], 100);
  EXPECT_EQ(result({}, DType::F16, [&](const Array& y) { kernels::sum(halves(4096, 1), y); }).real[0], 4096);
  const Buffer<std::uint8_t> bytes = device().upload(std::vector<std::uint8_t>(3, 200));
  EXPECT_EQ(result({}, DType::I32, [&](const Array& y) { kernels::sum(bytes, y); }).real[0], 600);
}

TEST(Reduce, CountsBoolsAndBytesBehindAnOutputsFunctor) {
  const Buffer<int> y = device().empty<int>(1);
  const kernels::Output doubled({y}, [](const I32& total) { return 2 * total; });
  kernels::sum(device().upload(std::vector{true, true, true}), doubled);
  EXPECT_EQ(y.download(), std::vector{6});
  kernels::sum(device().upload(std::vector<std::uint8_t>{200, 200}), doubled);
  EXPECT_EQ(y.download(), std::vector{800});
}

TEST(Reduce, KeepsLongSumsAccurate) {
  const bool is_slow = device().properties().kind == DeviceKind::Software;
  const std::int64_t count = std::int64_t{1} << (is_slow ? 18U : 28U);
  const auto repeated = [&](float value) { return Array(device().upload(Floats{value}), {count}, {0}); };
  EXPECT_TRUE(gives({1.0L * count}, [&](const Array& y) { kernels::sum(repeated(1), y); }));
  // One rounding for each of 256 turns, of half an epsilon, and on average of half of the final sum.
  EXPECT_TRUE(gives({0.1F * 1.0L * count}, [&](const Array& y) { kernels::sum(repeated(0.1F), y); }, 64));
}

TEST(Reduce, HasAVarianceThatALargeMeanDoesNotSpoil) {
  const Array x = rows({1e7 + 1, 1e7 + 3, 1e7 + 5, 1e7 + 7, 0.1F, 0.1F, 0.1F, 0.1F, 1e30F, 1e30F, 1e30F, 1e30F});
  EXPECT_TRUE(gives({5, 0, 0}, [&](const Array& y) { kernels::variance(x, y, 1); }));
  EXPECT_TRUE(gives({10, 0, 0}, [&](const Array& y) { kernels::variance(x, y, 1, {.correction = 2}); }));
  EXPECT_TRUE(gives({kInfinity, kNan, kNan}, [&](const Array& y) { kernels::variance(x, y, 1, {.correction = 5}); }));
}

TEST(Reduce, HasNormsThatNeitherOverflowNorVanish) {
  constexpr float kHuge = 0x1p120F;
  constexpr float kTiny = 0x1p-120F;
  const Array x = rows({3 * kHuge, 0, -4 * kHuge, 0,          0,         3 * kTiny, 4 * kTiny, 0,    0,         0,
                        0,         0, 1,          -kInfinity, kInfinity, 1,         1,         kNan, kInfinity, 1});
  EXPECT_TRUE(
      gives({5 * kHuge, 5 * kTiny, 0, kInfinity, kNan}, [&](const Array& y) { kernels::vector_norm(x, y, 1); }));
  const long double root = std::cbrt(27.0L + 64);
  const auto third = [&](const Array& y) { kernels::vector_norm(x, y, 1, {.order = 3}); };
  EXPECT_TRUE(gives({root * kHuge, root * kTiny, 0, kInfinity, kNan}, third, 8));
}

TEST(Reduce, HasALogSumExpThatDoesNotOverflow) {
  const Array x =
      rows({1000,       1000,       -kInfinity, 0, -1000,     -1000, -1000, -1000,     -kInfinity, -kInfinity,
            -kInfinity, -kInfinity, kInfinity,  1, kInfinity, 1,     1,     kInfinity, kNan,       1});
  constexpr long double kLog2 = std::numbers::ln2;
  const auto call = [&](const Array& y) { kernels::logsumexp(x, y, 1); };
  EXPECT_TRUE(gives({1000 + kLog2, -1000 + 2 * kLog2, -kInfinity, kInfinity, kNan}, call, 1));
}

TEST(Reduce, TakesEmptyArrays) {
  const Array x = empty({2, 0});
  const Array y = device().upload(Floats{7, 7});
  kernels::sum(x, y, 1);
  EXPECT_EQ(download(y).real, (std::vector<long double>{0, 0}));
  EXPECT_TRUE(gives({1, 1}, [&](const Array& ones) { kernels::product(x, ones, 1); }));
  EXPECT_TRUE(gives({kNan, kNan}, [&](const Array& nans) { kernels::mean(x, nans, 1); }));
  EXPECT_NO_THROW(kernels::max(x, empty({0}), 0));
  EXPECT_TRUE(
      throws(kInvalid, {"max: the axes [1] of the shape [2, 0] have no elements"}, [&] { kernels::max(x, y, 1); }));
  EXPECT_TRUE(throws(kInvalid, {"argmin:", "no elements"}, [&] { kernels::argmin(x, empty({}, DType::I32)); }));
}

TEST(Reduce, CopiesOverAnAxisOfOneElementOrOverNone) {
  constexpr int kCount = 524'281;
  Floats numbers(is_interpreter() ? kCount / 16 : kCount);
  for (float next = 0; float& number : numbers) number = ++next;
  const Buffer<float> x = device().upload(numbers);
  for (const bool over_none : {false, true}) {
    const Buffer<float> y = device().zeros<float>(x.size());
    over_none ? kernels::sum(x, y, kernels::Axes::none()) : kernels::sum(Array(x, {1, std::ssize(numbers)}), y, 0);
    EXPECT_TRUE(y.download() == numbers);
  }
}

TEST(Reduce, AppliesEachFunctorOnceAndKeepsF64ThroughTwoPasses) {
  if (!is_supported(DType::F64)) GTEST_SKIP() << "the device has no f64";
  constexpr int kCount = 1 << 17;
  constexpr double kFine = 0x1p-30;
  const Buffer<double> x = device().upload(std::vector<double>(kCount, 1));
  const Buffer<double> y = device().upload(std::vector{100.0});
  const Buffer<int> z = device().empty<int>(1);
  const Input shifted([](auto value, auto shift) { return value + shift; }, {x, kFine});
  const auto finish = [](auto sum, auto old, auto factor) { return std::pair(old + sum * factor, sum); };
  const std::uint64_t before = device().stats().launches;
  kernels::sum(shifted, Output({y, z}, finish, {y, 2.0}));
  EXPECT_EQ(device().stats().launches - before, 2U);
  EXPECT_EQ(y.download()[0], 100 + 2 * kCount * (1 + kFine));
  EXPECT_EQ(z.download()[0], kCount);
}

TEST(Reduce, TakesInputsThatAreBroadcastOrNeverStored) {
  const Buffer<float> weights = device().upload(Floats{1, 10, 100});
  const Input weighted([](const F32& place, const F32& weight) { return place * weight; }, {Positions({2, 3}), weights},
                       DType::F32);
  EXPECT_TRUE(gives({210, 543}, [&](const Array& y) { kernels::sum(weighted, y, -1); }));
  EXPECT_EQ(result({}, DType::I32, [](const Array& y) { kernels::sum(5, y); }).real[0], 5);
}

TEST(Reduce, CountsPast32Bits) {
  const DeviceProperties& properties = device().properties();
  if (properties.kind != DeviceKind::DiscreteGpu || !properties.has_int64) GTEST_SKIP() << "it needs a fast GPU";
  constexpr std::int64_t kCount = (std::int64_t{1} << 32U) + 5;
  const Buffer<std::int64_t> place = device().empty<std::int64_t>(1);
  kernels::argmax(Positions({kCount}, DType::I64), place);
  EXPECT_EQ(place.download()[0], kCount - 1);
}

TEST(Reduce, TakesTheGreatestRank) {
  Shape shape(kMaxRank, 1);
  std::vector<int> axes;
  for (int axis = 0; axis < kMaxRank; axis += 8) {
    shape[axis] = shape[axis + 1] = 2;
    axes.push_back(axis);
  }
  Shape reduced = shape;
  for (const int axis : axes) reduced[axis] = 1;
  const Table y = result(reduced, DType::U32, [&](const Array& sums) { kernels::sum(Positions(shape), sums, axes); });
  // The reduced axes have the odd bits of a position, each of which is set in half of the 16 elements.
  EXPECT_EQ(y.real.front(), 8 * 0xAA);
  EXPECT_EQ(y.real.back(), 8 * 0xAA + 16 * 0x55);
}

TEST(Reduce, WritesOverItsInput) {
  const Array x = rows({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  const Array last_row(x.buffer(), {3}, {1}, 9);
  kernels::sum(x, last_row, 1);
  EXPECT_EQ(download(last_row).real, (std::vector<long double>{10, 26, 42}));
}

TEST(Reduce, GivesTheSameBitsEachTimeAndInAGraph) {
  Case random(1);
  const Array x = upload(random.table({200'000}, DType::F32, -1, 1));
  const Buffer<float> y = device().empty<float>(1);
  kernels::sum(x, y);
  const Floats first = y.download();
  const Graph graph = device().capture([&] { kernels::sum(x, y); });
  for (int run = 0; run < 3; ++run) {
    y.upload(Floats{0});
    graph.replay();
    EXPECT_EQ(y.download(), first);
  }
}

TEST(Reduce, TakesAnInfinityForTheIdentityOfIntegers) {
  const kernels::Operator least([](auto a, auto b) { return select(a < b, a, b); }, kInfinity);
  const Buffer<int> x = device().upload(std::vector{INT32_MAX, INT32_MAX - 1, INT32_MAX});
  EXPECT_EQ(result({}, DType::I32, [&](const Array& y) { kernels::reduce(x, y, least); }).real[0], INT32_MAX - 1);
}

TEST(Reduce, NamesWrongAxesAndShapes) {
  const Array x = empty({2, 3, 4});
  const Array y = empty({2, 4});
  EXPECT_TRUE(throws(kInvalid, {"sum: there is no axis 3 in the shape [2, 3, 4]"}, [&] { kernels::sum(x, y, 3); }));
  EXPECT_TRUE(throws(kInvalid, {"any: the axes [1, -2] name axis 1", "twice"}, [&] { kernels::any(x, y, {1, -2}); }));
  EXPECT_TRUE(throws(kInvalid, {"min: the output has the shape [2, 4]", "axes [2] of [2, 3, 4]", "[2, 3] or [2, 3, 1]"},
                     [&] { kernels::min(x, y, -1); }));
}

TEST(Reduce, NamesWrongTypesAndOptions) {
  const Array x = empty({300});
  const Array z = empty({300}, DType::C64);
  const Array y = empty({});
  EXPECT_TRUE(throws(kInvalid, {"max: the input is of c64", "a real type"}, [&] { kernels::max(z, y); }));
  EXPECT_TRUE(throws(kInvalid, {"sum: the output is of f32", "a complex type"}, [&] { kernels::sum(z, y); }));
  EXPECT_TRUE(
      throws(kInvalid, {"mean: the output is of i32", "a float"}, [&] { kernels::mean(x, empty({}, DType::I32)); }));
  EXPECT_TRUE(throws(kInvalid, {"argmax: the output is of u8", "holds the index 299"},
                     [&] { kernels::argmax(x, empty({}, DType::U8)); }));
  EXPECT_TRUE(throws(kInvalid, {"norm: the order is NaN"}, [&] { kernels::vector_norm(x, y, 0, {.order = kNan}); }));
  EXPECT_TRUE(throws(kInvalid, {"variance: the correction is inf"}, [&] { kernels::variance(x, y, 0, {kInfinity}); }));
  const kernels::Operator both([](auto a, auto b) { return std::pair(a, b); }, 0);
  EXPECT_TRUE(throws(kInvalid, {"Operator: its function returns 2 values"}, [&] { kernels::reduce(x, y, both); }));
}

}  // namespace
}  // namespace cubelet::test
