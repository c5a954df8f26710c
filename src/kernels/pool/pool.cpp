// Checks windows, and turns them into the mappings of a sampling.
#include <cubelet/kernels/pool.hpp>

#include <algorithm>
#include <numeric>

#include "kernels/job/numbers.hpp"
#include "kernels/sampling/sampling.hpp"

namespace cubelet::kernels {
namespace {

using namespace detail;
using sampling::Mapping;
using sampling::Method;

/// One of a window's lists, or `otherwise` if it is empty.
Shape window_list(std::string_view function, std::string_view what, const Shape& given, Shape otherwise,
                  std::int64_t least) {
  constexpr std::int64_t kMost = (std::int64_t{1} << 31U) - 1;
  if (given.empty()) return otherwise;
  if (given.size() != 1 && given.size() != otherwise.size()) {
    refuse(function, "the {} {} needs one number, or one for each of the window's {} axes", what, show(given),
           otherwise.size());
  }
  if (std::ranges::min(given) < least || std::ranges::max(given) > kMost) {
    refuse(function, "the {} is {}, and each number must be from {} to 2^31 - 1", what, show(given), least);
  }
  return given.size() == 1 ? Shape(otherwise.size(), given.front()) : given;
}

std::vector<Mapping> window_mappings(std::string_view function, Extents shape, const PoolWindow& window) {
  const std::size_t count = window.size.size();
  sampling::require_axis_count(function, count);
  if (!window.axes.empty() && window.axes.size() != count) {
    refuse(function, "the axes {} are not one for each of the size {}", show(window.axes), show(window.size));
  }
  const std::vector<int> axes =
      resolve_axes(function, window.axes.empty() ? axes_from(-static_cast<int>(count), 0) : window.axes, shape);
  const Shape size = window_list(function, "size", window.size, window.size, 1);
  const Shape stride = window_list(function, "stride", window.stride, size, 1);
  const Shape padding = window_list(function, "padding", window.padding, Shape(count, 0), 0);
  const Shape dilation = window_list(function, "dilation", window.dilation, Shape(count, 1), 1);
  std::vector<Mapping> mappings;
  for (std::size_t each = 0; each < count; ++each) {
    if (2 * padding[each] > (size[each] - 1) * dilation[each] + 1) {
      refuse(function, "the padding {} is more than half of a window of the size {} and the dilation {}", show(padding),
             show(size), show(dilation));
    }
    mappings.push_back({.multiplier = stride[each],
                        .padding = padding[each],
                        .taps = size[each],
                        .dilation = dilation[each],
                        .axis = axes[each]});
  }
  return mappings;
}

Shape count_windows(std::string_view function, Extents shape, std::span<const Mapping> mappings, Overhang overhang) {
  Shape pooled(shape.begin(), shape.end());
  for (const Mapping& mapping : mappings) {
    const std::int64_t extent = shape[mapping.axis];
    const std::int64_t stride = mapping.multiplier;
    const std::int64_t span = (mapping.taps - 1) * mapping.dilation + 1;
    const std::int64_t room = extent + 2 * mapping.padding - span + (overhang == Overhang::Keep ? stride - 1 : 0);
    if (extent <= 0 || room < 0) {
      refuse(function, "a window that spans {} does not fit axis {} of the shape {} with a padding of {}", span,
             mapping.axis, show(shape), mapping.padding);
    }
    // No window starts in the padding at the end.
    pooled[mapping.axis] = room / stride + 1;
    if (overhang == Overhang::Keep && room / stride * stride >= extent + mapping.padding) --pooled[mapping.axis];
  }
  return pooled;
}

void pool(std::string_view function, Method method, const Input& x, const Output& y, const PoolWindow& window) {
  const std::vector<Mapping> mappings = window_mappings(function, x.shape(), window);
  require_shape(function, "the output", y.shape(), count_windows(function, x.shape(), mappings, window.overhang));
  sampling::sample(function, method, x, y, mappings);
}

void pool_adaptively(std::string_view function, Method method, const Input& x, const Output& y,
                     std::span<const int> axes) {
  std::vector<Mapping> mappings;
  for (const int axis : sampling::checked_axes(function, x.shape(), y.shape(), axes)) {
    const std::int64_t elements = x.shape()[axis];
    const std::int64_t outputs = std::max<std::int64_t>(y.shape()[axis], 1);
    const std::int64_t common = std::gcd(elements, outputs);
    // The widest window starts as late within an element as any does.
    const std::int64_t taps = divide_up(outputs - common + elements, outputs);
    mappings.push_back({.multiplier = elements / common, .divisor = outputs / common, .taps = taps, .axis = axis});
  }
  sampling::sample(function, method, x, y, mappings);
}

}  // namespace

Shape pooled_shape(std::span<const std::int64_t> shape, const PoolWindow& window) {
  return count_windows("pooled_shape", shape, window_mappings("pooled_shape", shape, window), window.overhang);
}

void max_pool(const Input& x, const Output& y, const PoolWindow& window) {
  pool("max_pool", Method::Max, x, y, window);
}

void average_pool(const Input& x, const Output& y, const PoolWindow& window, PoolPadding padding) {
  pool("average_pool", padding == PoolPadding::Counted ? Method::AverageWithPadding : Method::Average, x, y, window);
}

void adaptive_max_pool(const Input& x, const Output& y, const std::vector<int>& axes) {
  pool_adaptively("adaptive_max_pool", Method::Max, x, y, axes);
}

void adaptive_average_pool(const Input& x, const Output& y, const std::vector<int>& axes) {
  pool_adaptively("adaptive_average_pool", Method::Average, x, y, axes);
}

}  // namespace cubelet::kernels
