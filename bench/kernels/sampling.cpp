// Pooling and resizing of square images, with their channels first and last.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bandwidth.hpp"

namespace cubelet::bench {
namespace {
namespace sampling_rows {

using kernels::Array;
using kernels::Interpolation;

struct Images {
  DType dtype;
  std::int64_t count;
  std::int64_t channels;
  std::int64_t side;
  bool channels_last;

  [[nodiscard]] std::int64_t size() const { return count * channels * side * side; }
  /// With the axes of channels first, either way.
  [[nodiscard]] Array over(const Buffer<Any>& buffer) const {
    if (!channels_last) return {buffer, {count, channels, side, side}};
    return Array(buffer, {count, side, side, channels}).permuted({0, 3, 1, 2});
  }
};

/// A function, and the same for the last output from the elements that are `up` and `left` of the last one.
struct Operation {
  std::string name;
  std::int64_t side;  // Of the output.
  std::function<void(const Array&, const Array&)> run;
  std::function<double(const std::function<double(std::int64_t up, std::int64_t left)>&)> last;
};

/// For windows of which the last ends in the corner.
Operation max_pool(std::int64_t side, std::int64_t size, std::int64_t stride) {
  const kernels::PoolWindow window{
      .size = {size, size}, .stride = {stride, stride}, .padding = kernels::Shape(2, size - stride)};
  return {fmt::format("max pool {} by {}", size, stride), side / stride,
          [=](const Array& x, const Array& y) { kernels::max_pool(x, y, window); },
          [=](const auto& element) {
            double most = element(0, 0);
            for (std::int64_t tap = 0; tap < size * size; ++tap) most = std::max(most, element(tap / size, tap % size));
            return most;
          }};
}

Operation adaptive_average(std::int64_t side, std::int64_t outputs) {
  const std::int64_t size = side - (outputs - 1) * side / outputs;
  return {fmt::format("adaptive average to {}", outputs), outputs,
          [](const Array& x, const Array& y) { kernels::adaptive_average_pool(x, y, {2, 3}); },
          [=](const auto& element) {
            double sum = 0;
            for (std::int64_t tap = 0; tap < size * size; ++tap) sum += element(tap / size, tap % size);
            return sum / static_cast<double>(size * size);
          }};
}

/// With aligned corners, or the nearest of fewer elements, the last output is the last element.
Operation resize(const char* name, Interpolation interpolation, std::int64_t outputs) {
  const auto corners =
      interpolation == Interpolation::Nearest ? kernels::Corners::Unaligned : kernels::Corners::Aligned;
  return {fmt::format("resize {} to {}", name, outputs), outputs,
          [=](const Array& x, const Array& y) { kernels::resize(x, y, {2, 3}, {interpolation, corners}); },
          [](const auto& element) { return element(0, 0); }};
}

void add(Bandwidth& bench, const char* prefix, const Images& from, const Operation& operation) {
  const std::string name =
      fmt::format("{}{}: {} {} x {} x {}^2, channels {}", prefix, operation.name, name_of(from.dtype), from.count,
                  from.channels, from.side, from.channels_last ? "last" : "first");
  if (!bench.wants(name)) return;
  constexpr float kScale = 128;  // It makes whole numbers.
  Images to = from;
  to.side = operation.side;
  const Array x = from.over(bench.input(from.dtype, from.size(), kScale));
  const Array y = to.over(bench.device().empty(to.dtype, to.size()));
  operation.run(x, y);
  const double expected = operation.last([&](std::int64_t up, std::int64_t left) {
    const double element = kScale * sample(from.size() - 1 - up * x.strides()[2] - left * x.strides()[3]);
    return is_unsigned_integer(from.dtype) ? std::max(element, 0.0) : element;
  });
  const double tolerance = size_of(from.dtype) < 4 ? 0.5 : 1e-3;
  const Checked checked = check(std::abs(peek(y.buffer(), to.size() - 1, 1)[0] - expected) <= tolerance, name);
  bench.add(name, checked, static_cast<double>(x.buffer().size_bytes() + y.buffer().size_bytes()),
            [&] { operation.run(x, y); });
}

void add_all(Bandwidth& bench) {
  const std::int64_t count = bench.is_cpu() ? 16 : 256;
  const std::int64_t huge = bench.is_cpu() ? 4001 : 12001;
  const char* const sweep = "sweep sampling ";
  for (const bool last : {false, true}) {
    const DType dtype = last && !bench.is_cpu() ? DType::BF16 : DType::F32;
    add(bench, "", {dtype, 2 * count, 64, 112, last}, max_pool(112, 3, 2));
    add(bench, "", {dtype, 8 * count, 2048, 7, last}, adaptive_average(7, 1));
    add(bench, "", {dtype, count, 64, 64, last}, resize("nearest", Interpolation::Nearest, 128));
    add(bench, "", {dtype, count, 64, 64, last}, resize("linear", Interpolation::Linear, 128));
    add(bench, "", {DType::U8, count / 4, 3, 1080, last}, resize("cubic", Interpolation::Cubic, 720));
    add(bench, sweep, {dtype, 2 * count, 64, 112, last}, max_pool(112, 2, 2));
    add(bench, sweep, {dtype, count, 63, 136, last}, max_pool(136, 8, 8));
    add(bench, sweep, {dtype, 2 * count, 512, 37, last}, adaptive_average(37, 7));
    add(bench, sweep, {dtype, count, 64, 127, last}, adaptive_average(127, 1));
    add(bench, sweep, {dtype, 1, 3, huge, last}, adaptive_average(huge, 2));
    add(bench, sweep, {DType::U8, count / 4, 3, 1080, last}, resize("linear", Interpolation::Linear, 1501));
  }
  for (int exponent = 10; exponent <= bench.large(); exponent += 6) {
    const std::int64_t side = (std::int64_t{1} << (exponent / 2)) - 2;
    add(bench, sweep, {DType::F32, 1, 1, side, false}, max_pool(side, 2, 2));
  }
}

const Family kFamily("sampling", add_all);

}  // namespace sampling_rows
}  // namespace
}  // namespace cubelet::bench
