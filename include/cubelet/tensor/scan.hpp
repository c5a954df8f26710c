// Running results of tensors along an axis. kernels/scan.hpp says what each computes.
#pragma once

#include <cubelet/kernels/scan.hpp>
#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

using kernels::Prefix;

/// What every scan can be told.
struct TensorScanOptions {
  Prefix prefix = Prefix::Inclusive;
  std::optional<DType> dtype = {};  ///< What the elements are cast to first.
};

/// Running sums and products, of the type that `sum` gives.
Tensor cumulative_sum(Tensor x, int axis, const TensorScanOptions& options = {});
Tensor cumulative_prod(Tensor x, int axis, const TensorScanOptions& options = {});
/// The least and the greatest so far.
Tensor cumulative_min(Tensor x, int axis, const TensorScanOptions& options = {});
Tensor cumulative_max(Tensor x, int axis, const TensorScanOptions& options = {});
/// What your associative operator makes of the elements so far.
Tensor scan(Tensor x, int axis, const kernels::Operator& combine, const TensorScanOptions& options = {});

}  // namespace cubelet
