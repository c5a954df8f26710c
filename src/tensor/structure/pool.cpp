// Pooling and resizing, as calls of the kernel library.
#include <cubelet/tensor/pool.hpp>

#include "tensor/graph/types.hpp"
#include "tensor/operations/axes.hpp"

namespace cubelet {

using namespace lazy;

namespace {

/// The result has its axes in memory as `x` has, so that channels that are last stay last.
template <class Function>
Tensor sampled(std::string_view name, Tensor x, const Dims& shape, Function function, Writes writes = Writes::Output) {
  require_valid(name, shape);
  Call::Result result{packed_like({shape, packed_like(Access::window(x)).strides}), x.dtype(), writes};
  auto run = [function = std::move(function)](Call::Inputs in, Call::Outputs out) { function(in[0], out[0]); };
  return defer({name, operands_of(Operand(std::move(x), Reads::Repeatedly)), {std::move(result)}, std::move(run), 1});
}

/// `function` also gets the axes, which are given these extents.
template <class Function>
Tensor sampled_to(std::string_view name, Tensor x, const Dims& extents, const std::vector<int>& given,
                  Function function, Writes writes = Writes::Output) {
  constexpr int kMostAxes = 3;
  const int count = static_cast<int>(extents.size());
  if (count < 1 || count > std::min(kMostAxes, x.rank()) || (!given.empty() && given.size() != extents.size())) {
    refuse(name, "it takes 1 to {} extents, for as many axes of the shape {}, and has the extents {} and the axes {}",
           kMostAxes, show(x.shape()), show(extents), show(given));
  }
  const std::vector<int> axes =
      given.empty() ? axes_from(x.rank() - count, x.rank()) : resolve_axes(name, given, x.shape());
  Dims shape = x.shape();
  for (int number = 0; number < count; ++number) shape[axes[number]] = extents[number];
  require_valid(name, shape);
  if (x.size() == 0 && product(shape) != 0) {
    refuse(name, "the shape {} has no elements to make the shape {} of", show(x.shape()), show(shape));
  }
  return sampled(name, std::move(x), shape, [=](const auto& in, const auto& out) { function(in, out, axes); }, writes);
}

Tensor real_numbers(std::string_view name, Tensor x) {
  require_type(name, "the input", x.dtype(), !is_complex(x.dtype()), "a real type");
  return x;
}

Tensor real_floats(std::string_view name, Tensor x) {
  const DType dtype = floating(x.dtype());
  return converted(real_numbers(name, std::move(x)), dtype);
}

}  // namespace

Tensor max_pool(Tensor x, const PoolWindow& window) {
  const Dims shape = kernels::pooled_shape(x.shape(), window);
  return sampled("max_pool", real_numbers("max_pool", std::move(x)), shape,
                 [=](const auto& in, const auto& out) { kernels::max_pool(in, out, window); });
}

Tensor average_pool(Tensor x, const PoolWindow& window, PoolPadding padding) {
  const Dims shape = kernels::pooled_shape(x.shape(), window);
  return sampled("average_pool", real_floats("average_pool", std::move(x)), shape,
                 [=](const auto& in, const auto& out) { kernels::average_pool(in, out, window, padding); });
}

Tensor adaptive_max_pool(Tensor x, const Dims& extents, const std::vector<int>& axes) {
  constexpr std::string_view kName = "adaptive_max_pool";
  return sampled_to(kName, real_numbers(kName, std::move(x)), extents, axes, kernels::adaptive_max_pool);
}

Tensor adaptive_average_pool(Tensor x, const Dims& extents, const std::vector<int>& axes) {
  constexpr std::string_view kName = "adaptive_average_pool";
  return sampled_to(kName, real_floats(kName, std::move(x)), extents, axes, kernels::adaptive_average_pool);
}

Tensor resize(Tensor x, const Dims& extents, const std::vector<int>& axes, ResizeOptions options) {
  const DType dtype = x.dtype();
  const bool blends = options.interpolation == Interpolation::Linear || options.interpolation == Interpolation::Cubic;
  require_type("resize", "the input", dtype, !blends || is_float(dtype) || (is_integer(dtype) && size_of(dtype) <= 2),
               "a real float, or an integer of up to 16 bits");
  const auto run = [=](const auto& in, const auto& out, const auto& along) {
    kernels::resize(in, out, along, options);
  };
  // The library rounds to an integer only on the way to an array with no functor.
  return sampled_to("resize", std::move(x), extents, axes, run,
                    blends && is_integer(dtype) ? Writes::Array : Writes::Output);
}

}  // namespace cubelet
