// The layers of neural networks.
#include <fmt/format.h>

#include "bind.hpp"

namespace cubelet::python {
namespace {

using MaybeTensor = std::optional<Tensor>;

void bind_norm(nb::module_& module, const char* name, Tensor (*function)(Tensor, const Axes&, TensorNormalizeOptions),
               const char* doc) {
  define(
      module, name,
      [function](const Tensor& x, const MaybeTensor& weight, const MaybeTensor& bias, const Axes& axes,
                 double epsilon) { return function(x, axes, {weight, bias, epsilon}); },
      "x"_a, "weight"_a = nb::none(), "bias"_a = nb::none(), nb::kw_only(), "axis"_a = -1, "epsilon"_a = 1e-5, doc);
}

Tensor attend(const Tensor& q, const Tensor& k, const Tensor& v, bool causal, const MaybeTensor& mask,
              const MaybeTensor& lengths, std::optional<double> scale) {
  return attention(q, k, v, {causal, mask, lengths, scale});
}

Tensor slide(const Tensor& x, const Tensor& w, const MaybeTensor& bias, const Dims& stride, const Dims& padding,
             const Dims& dilation, std::int64_t groups) {
  return convolve(x, w, bias, {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
}

Tensor slide_back(const Tensor& x, const Tensor& w, const MaybeTensor& bias, const Dims& stride, const Dims& padding,
                  const Dims& output_padding, const Dims& dilation, std::int64_t groups) {
  return convolve_transposed(
      x, w, bias,
      {.stride = stride, .padding = padding, .dilation = dilation, .output_padding = output_padding, .groups = groups});
}

/// One number stands for all of `count` axes.
std::vector<std::int64_t> for_each_axis(const Dims& numbers, std::size_t count) {
  return numbers.size() == 1 ? std::vector(count, numbers[0]) : std::vector<std::int64_t>(numbers);
}

PoolWindow window_of(const Dims& size, const std::optional<Dims>& stride, const Dims& padding, const Dims& dilation,
                     bool ceil_mode) {
  return {.size = size,
          .stride = for_each_axis(stride.value_or(size), size.size()),
          .padding = for_each_axis(padding, size.size()),
          .dilation = for_each_axis(dilation, size.size()),
          .overhang = ceil_mode ? Overhang::Keep : Overhang::Drop};
}

/// A shape that is no single number, since that would leave the number of axes open.
using Extents = std::vector<std::int64_t>;

Tensor pool_greatest(const Tensor& x, const Extents& size, const std::optional<Dims>& stride, const Dims& padding,
                     const Dims& dilation, bool ceil_mode) {
  return max_pool(x, window_of(size, stride, padding, dilation, ceil_mode));
}

Tensor pool_mean(const Tensor& x, const Extents& size, const std::optional<Dims>& stride, const Dims& padding,
                 bool ceil_mode, bool counts_padding) {
  return average_pool(x, window_of(size, stride, padding, {1}, ceil_mode),
                      counts_padding ? PoolPadding::Counted : PoolPadding::Omitted);
}

Interpolation interpolation_called(std::string_view mode) {
  if (mode == "nearest") return Interpolation::Nearest;
  if (mode == "nearest-exact") return Interpolation::NearestExact;
  if (mode == "linear") return Interpolation::Linear;
  if (mode == "cubic") return Interpolation::Cubic;
  throw Error(ErrorKind::InvalidArgument,
              fmt::format("resize: the mode is nearest, nearest-exact, linear or cubic, and not '{}'", mode));
}

Tensor resized(const Tensor& x, const Extents& size, std::string_view mode, bool aligns_corners) {
  return resize(x, size, {}, {interpolation_called(mode), aligns_corners ? Corners::Aligned : Corners::Unaligned});
}

void bind_windows(nb::module_& module) {
  const auto bias = "bias"_a = nb::none();
  const auto padding = "padding"_a = 0;
  const auto dilation = "dilation"_a = 1;
  define(module, "convolve", slide, "x"_a, "w"_a, bias, nb::kw_only(), "stride"_a = 1, padding, dilation,
         "groups"_a = 1,
         "The filters w [K, C / groups, taps...] over x [N, C, ...], as in PyTorch's conv1d to conv3d.");
  define(module, "convolve_transposed", slide_back, "x"_a, "w"_a, bias, nb::kw_only(), "stride"_a = 1, padding,
         "output_padding"_a = 0, dilation, "groups"_a = 1, "Its transpose, whose w is [C, K / groups, taps...].");
  define(module, "max_pool", pool_greatest, "x"_a, "size"_a, nb::kw_only(), "stride"_a = nb::none(), padding, dilation,
         "ceil_mode"_a = false, "The greatest element of each window over the last axes.");
  define(module, "average_pool", pool_mean, "x"_a, "size"_a, nb::kw_only(), "stride"_a = nb::none(), padding,
         "ceil_mode"_a = false, "count_include_pad"_a = true, "The mean of each window over the last axes.");
  define(
      module, "adaptive_max_pool", [](const Tensor& x, const Extents& size) { return adaptive_max_pool(x, size); },
      "x"_a, "size"_a, "Pools by the greatest element, so that the last axes get this size.");
  define(
      module, "adaptive_average_pool",
      [](const Tensor& x, const Extents& size) { return adaptive_average_pool(x, size); }, "x"_a, "size"_a,
      "Pools by the mean, so that the last axes get this size.");
  define(module, "resize", resized, "x"_a, "size"_a, nb::kw_only(), "mode"_a = "linear", "align_corners"_a = false,
         "Gives the last axes this size. The mode is nearest, nearest-exact, linear or cubic.");
}

}  // namespace

void bind_networks(nb::module_& module) {
  define(module, "softmax", softmax, "x"_a, "axis"_a = -1, "`exp(x) / sum(exp(x))`, with no overflow.");
  define(module, "log_softmax", log_softmax, "x"_a, "axis"_a = -1, "The logarithm of the softmax.");
  bind_norm(module, "layer_norm", layer_norm, "`(x - mean(x)) / sqrt(var(x) + epsilon) * weight + bias`.");
  bind_norm(module, "rms_norm", rms_norm, "`x / sqrt(mean(x * x) + epsilon) * weight + bias`.");
  define(module, "attention", attend, "q"_a, "k"_a, "v"_a, nb::kw_only(), "causal"_a = false, "mask"_a = nb::none(),
         "lengths"_a = nb::none(), "scale"_a = nb::none(),
         "`softmax(scale * q @ k.mT + mask) @ v`, for q of [..., H, L, D], and k and v with H or fewer heads.");
  bind_windows(module);
}

}  // namespace cubelet::python
