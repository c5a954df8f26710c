// Softmax and norms, as calls of the kernel library.
#include <cubelet/kernels/normalize.hpp>
#include <cubelet/tensor/normalize.hpp>

#include <bit>
#include <cmath>

#include "tensor/operations/axes.hpp"

namespace cubelet {

using namespace lazy;

namespace {

void require_real_floats(std::string_view name, std::string_view what, const Tensor& x) {
  require_type(name, what, x.dtype(), is_float(x.dtype()), "a real float type");
}

/// A call of `x`, with a result like it.
Call call_on_rows(std::string_view name, Tensor& x) {
  require_real_floats(name, "the input", x);
  Call call{.name = name, .results = {{packed_like(Access::window(x)), x.dtype()}}, .scratch = 1};
  call.inputs.emplace_back(std::move(x));
  return call;
}

Tensor soften(std::string_view name, decltype(kernels::softmax)* function, Tensor& x, int axis) {
  axis = resolve_axis(name, axis, x.shape());
  Call call = call_on_rows(name, x);
  call.settings = Dims{axis};
  call.run = [=](Call::Inputs in, Call::Outputs out) { function(in[0], out[0], axis); };
  return defer(std::move(call));
}

Tensor standardize(std::string_view name, decltype(kernels::layer_norm)* function, Tensor& x, const Axes& axes,
                   TensorNormalizeOptions& options) {
  const Dims shape = x.shape();
  const std::vector<int> columns = list_axes(name, axes, shape);
  if (columns.empty()) refuse(name, "it needs at least one axis of the shape {}", show(shape));
  if (!std::isfinite(options.epsilon) || options.epsilon < 0) {
    refuse(name, "epsilon is {}, and must be finite and at least 0", options.epsilon);
  }
  Call call = call_on_rows(name, x);
  for (const auto& [what, given] : {std::pair("the weight", &options.weight), std::pair("the bias", &options.bias)}) {
    if (!*given) continue;
    require_real_floats(name, what, **given);
    require_broadcast(name, what, (*given)->shape(), shape);
    stretch(call.inputs.emplace_back(std::move(**given)).window, shape);
  }
  call.settings = {mask_of(columns), options.weight.has_value(), std::bit_cast<std::int64_t>(options.epsilon)};
  call.run = [=, has_weight = options.weight.has_value(), has_bias = options.bias.has_value(),
              epsilon = options.epsilon](Call::Inputs in, Call::Outputs out) {
    kernels::NormalizeOptions own{.epsilon = epsilon};
    if (has_weight) own.weight = in[1];
    if (has_bias) own.bias = in.back();
    function(in[0], out[0], columns, own);
  };
  return defer(std::move(call));
}

}  // namespace

Tensor softmax(Tensor x, int axis) { return soften("softmax", kernels::softmax, x, axis); }

Tensor log_softmax(Tensor x, int axis) { return soften("log_softmax", kernels::log_softmax, x, axis); }

Tensor layer_norm(Tensor x, const Axes& axes, TensorNormalizeOptions options) {
  return standardize("layer_norm", kernels::layer_norm, x, axes, options);
}

Tensor rms_norm(Tensor x, const Axes& axes, TensorNormalizeOptions options) {
  return standardize("rms_norm", kernels::rms_norm, x, axes, options);
}

}  // namespace cubelet
