// Functions that scale each row of a tensor by what the whole row holds. They take real floats, and keep the type.
#pragma once

#include <cubelet/kernels/reduce.hpp>
#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

using kernels::Axes;

/// `exp(x) / sum(exp(x))`, and its logarithm, with no overflow.
Tensor softmax(Tensor x, int axis = -1);
Tensor log_softmax(Tensor x, int axis = -1);

/// What `layer_norm` and `rms_norm` may be given.
struct TensorNormalizeOptions {
  std::optional<Tensor> weight = {};  ///< Multiplies the result. It is broadcast to the shape of `x`.
  std::optional<Tensor> bias = {};    ///< Is then added, likewise.
  double epsilon = 1e-5;              ///< Is added under the root.
};

/// `(x - mean(x)) / sqrt(var(x) + epsilon)`.
Tensor layer_norm(Tensor x, const Axes& axes = -1, TensorNormalizeOptions options = {});
/// `x / sqrt(mean(x * x) + epsilon)`.
Tensor rms_norm(Tensor x, const Axes& axes = -1, TensorNormalizeOptions options = {});

}  // namespace cubelet
