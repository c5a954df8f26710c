// Pooling over one to three axes, with PyTorch's meanings. The other axes, in any order, are left as they are.
//
// A maximum takes any real type, and is NaN if an element is. An average takes floats, and integers of up to 16 bits,
// and is computed in f32, or in f64 if `x` is. A float result is rounded, and saturates, on its way to an integer `y`
// that has no functor.
#pragma once

#include <cubelet/kernels/operands.hpp>

namespace cubelet::kernels {

/// What becomes of a last window that reaches past the padding. To keep it is PyTorch's `ceil_mode`.
enum class Overhang : std::uint8_t { Drop, Keep };

/// The windows that are pooled. Each list has a number for each pooled axis, or is empty for its default.
/// One number in `stride`, `padding` or `dilation` serves all axes.
struct PoolWindow {
  std::vector<std::int64_t> size;           ///< The elements in a window. It has no default.
  std::vector<std::int64_t> stride = {};    ///< From one window to the next: `size` by default.
  std::vector<std::int64_t> padding = {};   ///< On each side, and at most half of what a window spans: 0 by default.
  std::vector<std::int64_t> dilation = {};  ///< From one element of a window to the next: 1 by default.
  std::vector<int> axes = {};               ///< The last ones by default.
  Overhang overhang = Overhang::Drop;
};

/// The shape of the output for an input of `shape`.
Shape pooled_shape(std::span<const std::int64_t> shape, const PoolWindow& window);

/// The greatest element of each window. Padding is less than any.
void max_pool(const Input& x, const Output& y, const PoolWindow& window);

/// Whether an average counts padding as zeros, as PyTorch's `count_include_pad` does, or leaves it out.
enum class PoolPadding : std::uint8_t { Counted, Omitted };

/// The mean of each window. What overhangs the padding never counts.
void average_pool(const Input& x, const Output& y, const PoolWindow& window,
                  PoolPadding padding = PoolPadding::Counted);

/// These two take their windows from the extents of `y` along `axes`: of `m` outputs for `n` elements, number `i` has
/// those from `floor(i * n / m)` up to `ceil((i + 1) * n / m)`.
void adaptive_max_pool(const Input& x, const Output& y, const std::vector<int>& axes);
void adaptive_average_pool(const Input& x, const Output& y, const std::vector<int>& axes);

}  // namespace cubelet::kernels
