// Reductions of tensors over any set of axes, by default all. kernels/reduce.hpp says what each computes.
#pragma once

#include <cubelet/kernels/reduce.hpp>
#include <cubelet/tensor/tensor.hpp>

namespace cubelet {

using kernels::Axes;
using kernels::Nans;

/// What every reduction can be told.
struct TensorReduceOptions {
  bool keepdims = false;  ///< Leaves each reduced axis in the result, with an extent of 1.
  Nans nans = Nans::Propagate;
  std::optional<DType> dtype = {};  ///< What the elements are cast to first.
};

/// The same for `var` and `standard_deviation`.
struct TensorVarianceOptions {
  double correction = 0;  ///< Is taken from the count in the divisor: 0 for a population, and 1 for a sample.
  bool keepdims = false;
  Nans nans = Nans::Propagate;
  std::optional<DType> dtype = {};
};

/// And for `vector_norm`.
struct TensorVectorNormOptions {
  double order = 2;  ///< 0 counts what is not zero. The infinities give the greatest and the least magnitude.
  bool keepdims = false;
  Nans nans = Nans::Propagate;
  std::optional<DType> dtype = {};
};

/// Integers and bools give `default_integer`, or its unsigned twin, unless a type is given.
Tensor sum(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});
Tensor prod(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});

/// The least and the greatest. These four throw if the axes have no elements. `max(x, 0)` reduces along axis 0: the
/// greater of each element and 0 is `maximum(x, 0)`.
Tensor min(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});
Tensor max(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});
/// The row-major index, over the reduced axes, of the first of those, as a `default_integer`.
Tensor argmin(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});
Tensor argmax(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});

/// Whether some element is not zero, whether all are, and how many are. A NaN is not zero, and `Nans::Omit` throws.
Tensor any(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});
Tensor all(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});
Tensor count_nonzero(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});

/// The mean. From here on, integers and bools are taken as f32.
Tensor mean(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});
/// The variance, whose divisor is the count less `correction`, and its root.
Tensor var(Tensor x, const Axes& axes = Axes::all(), const TensorVarianceOptions& options = {});
Tensor standard_deviation(Tensor x, const Axes& axes = Axes::all(), const TensorVarianceOptions& options = {});
/// `sum(abs(x) ^ order) ^ (1 / order)`.
Tensor vector_norm(Tensor x, const Axes& axes = Axes::all(), const TensorVectorNormOptions& options = {});
/// `log(sum(exp(x)))`, with no overflow.
Tensor logsumexp(Tensor x, const Axes& axes = Axes::all(), const TensorReduceOptions& options = {});

/// Joins the elements with your operator, which must be commutative as well as associative, and keeps their type.
Tensor reduce(Tensor x, const kernels::Operator& combine, const Axes& axes = Axes::all(),
              const TensorReduceOptions& options = {});

}  // namespace cubelet
