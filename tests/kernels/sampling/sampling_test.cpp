// Pooling and resizing against their definitions.
#include <cubelet/kernels/pool.hpp>
#include <cubelet/kernels/resize.hpp>
#include <cubelet/lang/language.hpp>

#include <limits>
#include <numeric>

#include "kernels/sampling/reference.hpp"
#include "kernels/sampling/sampling.hpp"

namespace cubelet::test {
namespace {

using kernels::Corners;
using kernels::Interpolation;
using kernels::Overhang;
using kernels::PoolPadding;
using kernels::PoolWindow;
using kernels::ResizeOptions;
using kernels::detail::sampling::Method;
using Floats = std::vector<float>;

const std::vector kImageTypes{DType::U8, DType::I16, DType::F16, DType::BF16, DType::F32, DType::F64};

long double pooled(Method method, const Line& elements, std::int64_t padding) {
  if (method == Method::Max) return std::ranges::max(elements);
  const std::int64_t count = std::ssize(elements) + (method == Method::AverageWithPadding ? padding : 0);
  return std::reduce(elements.begin(), elements.end()) / count;
}

/// Every list of `window` is given.
Table pooled(Method method, Table x, const PoolWindow& window) {
  for (std::size_t each = 0; each < window.axes.size(); ++each) {
    const std::int64_t extent = x.shape[window.axes[each]];
    const std::int64_t padding = window.padding[each];
    const std::int64_t stride = window.stride[each];
    const std::int64_t last_tap = (window.size[each] - 1) * window.dilation[each];
    std::int64_t count = 0;
    while (count * stride + last_tap < extent + 2 * padding) ++count;
    const bool leaves_some = (count - 1) * stride + last_tap + 1 < extent + 2 * padding;
    if (window.overhang == Overhang::Keep && leaves_some && count * stride < extent + padding) ++count;
    x = resampled(x, window.axes[each], count, [&](const Line& line, std::int64_t output) {
      Line elements;
      std::int64_t padded = 0;
      for (std::int64_t tap = 0; tap <= last_tap; tap += window.dilation[each]) {
        const std::int64_t place = output * stride - padding + tap;
        if (place >= 0 && place < extent) {
          elements.push_back(line[place]);
        } else if (place < extent + padding) {
          ++padded;
        }
      }
      return pooled(method, elements, padded);
    });
  }
  return x;
}

Table pooled_adaptively(Method method, Table x, const Shape& shape, const std::vector<int>& axes) {
  for (const int axis : axes) {
    x = resampled(x, axis, shape[axis], [&](const Line& line, std::int64_t output) {
      const auto edge = [&](std::int64_t number) {
        return static_cast<long double>(number * line.size()) / shape[axis];
      };
      const auto begin = line.begin() + std::llround(std::floor(edge(output)));
      return pooled(method, Line(begin, line.begin() + std::llround(std::ceil(edge(output + 1)))), 0);
    });
  }
  return x;
}

long double interpolated(ResizeOptions options, const Line& line, std::int64_t output, std::int64_t outputs) {
  const auto count = static_cast<long double>(line.size());
  if (options.interpolation == Interpolation::Nearest) return line[output * line.size() / outputs];
  if (options.interpolation == Interpolation::NearestExact) return line[(2 * output + 1) * line.size() / (2 * outputs)];
  long double position = (output + 0.5L) * count / outputs - 0.5L;
  if (options.corners == Corners::Aligned) position = outputs > 1 ? output * (count - 1) / (outputs - 1) : 0;
  long double sum = 0;
  for (int offset = -1; offset <= 2; ++offset) {
    const long double place = std::floor(position) + offset;
    const long double d = std::abs(place - position);
    const long double cubic =
        d <= 1 ? 1.25L * d * d * d - 2.25L * d * d + 1 : -0.75L * (d * d * d - 5 * d * d + 8 * d - 4);
    const long double weight = options.interpolation == Interpolation::Cubic ? cubic : std::max(1 - d, 0.0L);
    sum += weight * line[std::llround(std::clamp(place, 0.0L, count - 1))];
  }
  return sum;
}

Table resized(ResizeOptions options, Table x, const Shape& shape, const std::vector<int>& axes) {
  for (const int axis : axes) {
    x = resampled(x, axis, shape[axis], [&](const Line& line, std::int64_t output) {
      return interpolated(options, line, output, shape[axis]);
    });
  }
  return x;
}

PoolWindow random_window(Case& random, const Image& image) {
  PoolWindow window{.size = {}, .axes = image.axes, .overhang = random.one_in(2) ? Overhang::Keep : Overhang::Drop};
  for (const int axis : image.axes) {
    const std::int64_t extent = image.table.shape[axis];
    const std::int64_t dilation = extent > 4 && random.one_in(4) ? 2 : 1;
    const std::int64_t most = (extent + 1) / dilation - (dilation == 1 ? 1 : 0);
    window.size.push_back(random.between(1, std::min<std::int64_t>(most, random.one_in(4) ? 60 : 4)));
    window.stride.push_back(random.one_in(3) ? window.size.back() : random.between(1, 3));
    window.padding.push_back(random.between(0, window.size.back() / 2));
    window.dilation.push_back(dilation);
  }
  return window;
}

Shape random_extents(Case& random, const Image& image) {
  Shape shape = image.table.shape;
  for (const int axis : image.axes) shape[axis] = random.between(1, random.one_in(3) ? 4 : 2 * shape[axis]);
  return shape;
}

/// The errors of an average's additions mostly cancel, and are bounded by their number along each axis.
double pooling_error(Method method, const Image& image, const Shape& sizes) {
  return method == Method::Max ? 0 : image.step_error() * static_cast<double>(std::reduce(sizes.begin(), sizes.end()));
}

TEST(Pool, AgreesWithItsDefinition) {
  for_each_case(is_check() ? 100 : 6, [](Case& random) {
    const Image image(random, kImageTypes);
    const PoolWindow window = random_window(random, image);
    const auto method = static_cast<Method>(random.between(0, 2));
    const Table expected = pooled(method, image.table, window);
    ASSERT_EQ(kernels::pooled_shape(image.table.shape, window), expected.shape);
    const Array y = image.output(random, expected.shape);
    const PoolPadding padding = method == Method::Average ? PoolPadding::Omitted : PoolPadding::Counted;
    method == Method::Max ? max_pool(image.array, y, window) : average_pool(image.array, y, window, padding);
    EXPECT_TRUE(is_rounded(download(y), expected, pooling_error(method, image, window.size)));
  });
}

TEST(Pool, AgreesWithItsDefinitionByAnyPlan) {
  for_each_case(is_check() ? 60 : 5, [](Case& random) {
    const Image image(random, kImageTypes);
    const PoolWindow window = random_window(random, image);
    const auto method = static_cast<Method>(random.between(0, 2));
    std::vector<kernels::detail::sampling::Mapping> mappings;
    mappings.reserve(window.axes.size());
    for (std::size_t each = 0; each < window.axes.size(); ++each) {
      mappings.push_back({window.stride[each], 0, 1, window.padding[each], window.size[each], window.dilation[each],
                          window.axes[each]});
    }
    const kernels::detail::sampling::Plan plan{.width = 1 << random.between(0, 2),
                                               .planes = static_cast<int>(random.between(1, 4)),
                                               .team = random.one_in(2) ? 1 : 1 << random.between(1, 7),
                                               .parts = random.one_in(3) ? 3 : 1};
    const Table expected = pooled(method, image.table, window);
    const Array y = image.output(random, expected.shape);
    sample("pool", method, image.array, y, mappings, plan);
    EXPECT_TRUE(is_rounded(download(y), expected, pooling_error(method, image, window.size)));
  });
}

TEST(Pool, AdaptsItsWindowsToTheOutput) {
  for_each_case(is_check() ? 60 : 4, [](Case& random) {
    const Image image(random, kImageTypes);
    const Method method = random.one_in(2) ? Method::Max : Method::Average;
    const Table expected = pooled_adaptively(method, image.table, random_extents(random, image), image.axes);
    const Array y = image.output(random, expected.shape);
    (method == Method::Max ? kernels::adaptive_max_pool : kernels::adaptive_average_pool)(image.array, y, image.axes);
    Shape sizes;
    for (const int axis : image.axes) sizes.push_back(image.table.shape[axis] / expected.shape[axis] + 2);
    EXPECT_TRUE(is_rounded(download(y), expected, pooling_error(method, image, sizes)));
  });
}

TEST(Pool, KeepsNaNAndNeverTakesPaddingForAMaximum) {
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  const Array y = device().empty<float>(4);
  max_pool(device().upload(Floats{-40000, 1, kNaN, 3, 2, -50000}), y, PoolWindow{.size = {2}, .padding = {1}});
  EXPECT_TRUE(matches(download(y), {{4}, DType::F32, {-40000, kNaN, 3, -50000}}));
  const Buffer<int> integers = device().upload(std::vector{-(1 << 30) - 1, 5, (1 << 30) + 1, 7});
  max_pool(integers, integers.slice(1, 3), PoolWindow{.size = {2}, .padding = {1}});
  EXPECT_EQ(integers.slice(1, 3).download(), (std::vector{-(1 << 30) - 1, (1 << 30) + 1, 7}));
}

TEST(Pool, FusesFunctorsThatPaddingDoesNotPassThrough) {
  const kernels::Input x([](const F32& element) { return element + 10; }, {device().upload(Floats{1, 2, 4, 5})});
  const Buffer<float> y = device().empty<float>(3);
  const kernels::Output scaled({y}, [](const F32& mean, const F32& gain) { return mean * gain; },
                               {device().upload(Floats{2, 4, 6})});
  average_pool(x, scaled, PoolWindow{.size = {2}, .padding = {1}});
  EXPECT_EQ(y.download(), (Floats{11, 52, 45}));
}

TEST(Resize, AgreesWithItsDefinition) {
  for_each_case(is_check() ? 80 : 8, [](Case& random) {
    const Image image(random, kImageTypes);
    ResizeOptions options{.interpolation = static_cast<Interpolation>(random.between(0, 3))};
    const bool blends = options.interpolation >= Interpolation::Linear;
    if (blends && random.one_in(2)) options.corners = Corners::Aligned;
    const Table expected = resized(options, image.table, random_extents(random, image), image.axes);
    const Array y = image.output(random, expected.shape);
    resize(image.array, y, image.axes, options);
    // Each axis has up to four weights, each of a few operations.
    EXPECT_TRUE(is_rounded(download(y), expected, blends ? 8 * image.step_error() * image.axes.size() : 0));
  });
}

TEST(Sampling, AgreesWithItsDefinitionInStrips) {
  using kernels::detail::sampling::Mapping;
  if (device().properties().backend != "cpu" && !is_check()) GTEST_SKIP() << "no GPU is given strips";
  for_each_case(is_check() ? 24 : 4, [](Case& random) {
    const Shape from{2, random.between(9, 14), random.between(30, 70), random.between(1, 2)};
    const Table x = random.table(from, random.dtype({DType::U8, DType::F16, DType::F32}), -kBrightest, kBrightest);
    const auto method = static_cast<Method>(random.between(0, 5));
    const PoolWindow window{{3, 4}, {1, random.between(1, 2)}, {1, 1}, {2, 1}, {1, 2}, Overhang::Keep};
    Shape to = from;
    std::vector<Mapping> mappings;
    for (int each = 0; each < 2; ++each) {
      const int axis = window.axes[each];
      const std::int64_t taps = method == Method::Nearest ? 1 : method == Method::Linear ? 2 : 4;
      const std::int64_t ends = method == Method::Nearest ? 0 : 1;  // The others have aligned corners.
      to[axis] = from[axis] * (random.one_in(2) ? 3 : 7) / 4 + 2;
      mappings.push_back(is_pooling(method) ? Mapping{window.stride[each], 0, 1, window.padding[each],
                                                      window.size[each], window.dilation[each], axis}
                                            : Mapping{from[axis] - ends, 0, to[axis] - ends, taps / 4, taps, 1, axis});
    }
    const Interpolation interpolation = method == Method::Nearest  ? Interpolation::Nearest
                                        : method == Method::Linear ? Interpolation::Linear
                                                                   : Interpolation::Cubic;
    const Table expected =
        is_pooling(method) ? pooled(method, x, window) : resized({interpolation, Corners::Aligned}, x, to, window.axes);
    const Array y = upload(Table(expected.shape, x.dtype));
    // Rows are longer than a strip.
    sample("sample", method, upload(x), y, mappings, kernels::detail::sampling::Plan{.strip = 80});
    const bool picks = method == Method::Max || method == Method::Nearest;
    EXPECT_TRUE(is_rounded(download(y), expected, picks ? 0 : 16 * kBrightest * epsilon_of(DType::F32)));
  });
}

TEST(Resize, RoundsAndSaturatesAnIntegerImage) {
  using Bytes = std::vector<std::uint8_t>;
  const Buffer<std::uint8_t> y = device().empty<std::uint8_t>(8);
  resize(device().upload(Bytes{0, 0, 255, 255}), y, {0}, ResizeOptions{.interpolation = Interpolation::Cubic});
  // Before that, the edge is 0, -8.96, -26.89, 57.77, and 255 less those.
  EXPECT_EQ(y.download(), (Bytes{0, 0, 0, 58, 197, 255, 255, 255}));
}

TEST(Resize, DoesNotSpreadNaNAlongAnAxisThatKeepsItsExtent) {
  constexpr long double kNaN = std::numeric_limits<long double>::quiet_NaN();
  const Table x({3, 1}, DType::F32, {1, kNaN, 3});
  const Array same = upload(Table(x.shape, x.dtype));
  resize(upload(x), same, {0, 1}, ResizeOptions{.interpolation = Interpolation::Cubic});
  EXPECT_TRUE(matches(download(same), x));
  const Array wider = upload(Table({3, 2}, x.dtype));
  kernels::resize(upload(x), wider, {0, 1});
  EXPECT_TRUE(matches(download(wider), {{3, 2}, x.dtype, {1, 1, kNaN, kNaN, 3, 3}}));
}

TEST(Pool, SharesOneLargeWindowOfBytesAmongTeams) {
  std::vector<std::uint8_t> bytes(200'000, 3);
  bytes[123'456] = 200;
  const Buffer<std::uint8_t> x = device().upload(bytes);
  const Buffer<std::uint8_t> y = device().empty<std::uint8_t>(1);
  const std::uint64_t before = device().stats().launches;
  kernels::adaptive_max_pool(x, y, {0});
  EXPECT_EQ(device().stats().launches, before + 2);
  EXPECT_EQ(y.download()[0], 200);
}

TEST(Resize, FindsTheNearestElementExactlyAmongBillions) {
  constexpr std::int64_t kElements = 4'000'000'007;
  const Buffer<std::uint32_t> y = device().empty<std::uint32_t>(1009);
  const auto shrink = [&] { kernels::resize(kernels::Positions({kElements}), y, {0}, {Interpolation::Nearest}); };
  if (!is_supported(DType::U64)) {
    EXPECT_TRUE(
        throws(ErrorKind::Unsupported, {"from the shape [4000000007] to [1009]", "no 64-bit integers"}, shrink));
    return;
  }
  shrink();
  for (std::int64_t output = 0; const std::uint32_t place : y.download()) ASSERT_EQ(place, output++ * kElements / 1009);
}

TEST(Sampling, SplitsWhatOneBindingCannotHold) {
  if (!is_check()) GTEST_SKIP() << "it opens a device of its own, so once is enough";
  const Device small = Device::open("check:binding_bytes=4096");
  const std::vector<int> axes{1, 2};
  const std::vector<std::pair<Shape, Shape>> works{
      {{3, 50, 40}, {3, 37, 61}}, {{1, 5, 1500}, {1, 3, 700}}, {{2, 70, 70}, {2, 1, 1}}, {{1, 2, 3}, {1, 50, 50}}};
  for (const auto& [from, to] : works) {
    const Table x = Case(1).table(from, DType::F32, -1, 1);
    const double error = 32 * epsilon_of(DType::F32);
    const Array y = upload_to(small, Table(to, DType::F32));
    kernels::adaptive_average_pool(upload_to(small, x), y, axes);
    EXPECT_TRUE(is_rounded(download(y), pooled_adaptively(Method::Average, x, to, axes), error));
    for (const ResizeOptions options :
         {ResizeOptions{Interpolation::NearestExact}, ResizeOptions{Interpolation::Cubic}}) {
      resize(upload_to(small, x), y, axes, options);
      EXPECT_TRUE(is_rounded(download(y), resized(options, x, to, axes), error));
    }
    const PoolWindow window{{3, 3}, {2, 2}, {1, 1}, {1, 1}, axes, Overhang::Keep};
    const Table expected = pooled(Method::Max, x, window);
    const Array greatest = upload_to(small, Table(expected.shape, DType::F32));
    max_pool(upload_to(small, x), greatest, window);
    EXPECT_TRUE(matches(download(greatest), expected));
  }
}

TEST(Sampling, DoesNothingForNoOutputs) {
  const std::uint64_t before = device().stats().launches;
  const Buffer<float> none = device().empty<float>(0);
  max_pool(Array(none, {0, 4}), Array(none, {0, 2}), PoolWindow{.size = {2}});
  kernels::adaptive_average_pool(device().empty<float>(4), none, {0});
  kernels::resize(none, none, {0});
  EXPECT_EQ(device().stats().launches, before);
}

TEST(Sampling, NamesWhatIsWrong) {
  const Array x(device().zeros<float>(24), {2, 3, 4});
  const Array y(device().zeros<float>(12), {1, 3, 4});
  const auto refuses = [](const char* text, const auto& call) {
    return throws(ErrorKind::InvalidArgument, {text}, call);
  };
  const auto refuses_window = [&](const char* text, const PoolWindow& window) {
    return refuses(text, [&] { max_pool(x, y, window); });
  };
  EXPECT_TRUE(refuses_window("max_pool: the output has the shape [1, 3, 4], and needs [2, 1, 2]", {.size = {2, 2}}));
  EXPECT_TRUE(refuses_window("along 1 to 3 axes, and is given 0", {.size = {}}));
  EXPECT_TRUE(refuses_window("the stride [1, 1, 1] needs one number, or one for each of the window's 2",
                             {.size = {2, 2}, .stride = {1, 1, 1}}));
  EXPECT_EQ(kernels::pooled_shape(kernels::Shape{5, 7}, {.size = {3, 3}, .stride = {2}, .padding = {1}}),
            (kernels::Shape{3, 4}));
  EXPECT_TRUE(refuses_window("the dilation is [0], and each number must be from 1", {.size = {2}, .dilation = {0}}));
  EXPECT_TRUE(refuses_window("the padding [2] is more than half", {.size = {3}, .padding = {2}}));
  EXPECT_TRUE(refuses_window("spans 5 does not fit axis 2 of the shape [2, 3, 4]", {.size = {3}, .dilation = {2}}));
  EXPECT_TRUE(refuses_window("the axes [0, 1] are not one for each of the size [2]", {.size = {2}, .axes = {0, 1}}));
  EXPECT_TRUE(refuses_window("there is no axis 3", {.size = {2}, .axes = {3}}));
  EXPECT_TRUE(
      refuses("resize: the output has the shape [1, 3, 4], and may differ from the input's [2, 3, 4] only along "
              "the axes [1, 2]",
              [&] { kernels::resize(x, y, {1, 2}); }));
  EXPECT_TRUE(refuses("aligned only for linear",
                      [&] { kernels::resize(x, y, {0}, {Interpolation::Nearest, Corners::Aligned}); }));
  EXPECT_TRUE(refuses("the shape [0, 3, 4] has no elements",
                      [&] { kernels::resize(Array(x.buffer().slice(0, 0), {0, 3, 4}), y, {0}); }));
  const Array integers(device().zeros<int>(24), {2, 3, 4});
  EXPECT_TRUE(
      refuses("adaptive_average_pool: the input is of i32", [&] { kernels::adaptive_average_pool(integers, y, {0}); }));
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"a position passes 2^62"}, [&] {
    kernels::resize(kernels::Positions({std::int64_t{1} << 61U}, DType::U64), device().empty<float>(3), {0},
                    {Interpolation::Nearest});
  }));
}

}  // namespace
}  // namespace cubelet::test
