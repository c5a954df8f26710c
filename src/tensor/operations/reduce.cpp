// Reductions, as calls of the kernel library.
#include <cubelet/tensor/create.hpp>
#include <cubelet/tensor/reduce.hpp>

#include <bit>
#include <cmath>

#include "tensor/graph/types.hpp"
#include "tensor/operations/axes.hpp"

namespace cubelet {

using namespace lazy;

namespace {

/// A reduction whose input has been cast, and whose axes have been checked.
class Reduction {
 public:
  Reduction(std::string_view name, Tensor& x, DType input, const Axes& axes, const TensorReduceOptions& options)
      : name_(name),
        x_(converted(options.dtype ? converted(std::move(x), *options.dtype) : std::move(x), input)),
        axes_(axes.list() ? mask_of(list_axes(name, axes, x_.shape())) : (std::int64_t{1} << x_.rank()) - 1),
        options_(options) {}

  [[nodiscard]] DType dtype() const { return x_.dtype(); }

  Reduction& of_real_numbers() {
    require_type(name_, "the input", dtype(), !is_complex(dtype()), "a real type");
    return *this;
  }
  Reduction& of_some_elements() {
    for (int axis = 0; axis < x_.rank(); ++axis) {
      if (!is_reduced(axis) || x_.shape()[axis] != 0) continue;
      refuse(name_, "the axes {} of the shape {} have no elements, so there is no result", show(axes_in(axes_)),
             show(x_.shape()));
    }
    return *this;
  }

  /// Says what number the function has bound, or that it has bound more than a number.
  Reduction& with_parameter(std::optional<double> parameter) {
    parameter_ = parameter;
    return *this;
  }

  /// `function` is called as those of the kernel library are.
  template <class Function>
  Tensor call(DType result, Function function) {
    constexpr int kMostStates = 3;  // Each has a buffer between two passes.
    Call call{.name = name_, .scratch = kMostStates};
    call.results.push_back({packed_like(kept_axes()), result});
    if (parameter_) call.settings = {axes_, options_.nans == Nans::Omit, std::bit_cast<std::int64_t>(*parameter_)};
    call.inputs.emplace_back(std::move(x_));
    call.run = [function, axes = axes_, nans = options_.nans](Call::Inputs x, Call::Outputs y) {
      function(x[0], y[0], axes_in(axes), kernels::ReduceOptions{nans});
    };
    return defer(std::move(call));
  }
  template <class Function>
  Tensor call(Function function) {
    return call(dtype(), function);
  }

 private:
  [[nodiscard]] bool is_reduced(int axis) const { return (axes_ >> axis & 1U) != 0; }

  [[nodiscard]] Window kept_axes() const {
    Window kept;
    for (int axis = 0; axis < x_.rank(); ++axis) {
      if (is_reduced(axis) && !options_.keepdims) continue;
      kept.shape.push_back(is_reduced(axis) ? 1 : x_.shape()[axis]);
      kept.strides.push_back(x_.strides()[axis]);
    }
    return kept;
  }

  std::string_view name_;
  Tensor x_;
  std::uint32_t axes_;  // A bit for each, so that a call allocates nothing for them.
  TensorReduceOptions options_;
  std::optional<double> parameter_ = 0;
};

Reduction as_given(std::string_view name, Tensor& x, const Axes& axes, const TensorReduceOptions& options) {
  return {name, x, options.dtype.value_or(x.dtype()), axes, options};
}

Reduction as_totals(std::string_view name, Tensor& x, const Axes& axes, const TensorReduceOptions& options) {
  return {name, x, options.dtype.value_or(type_of_totals(x)), axes, options};
}

Reduction as_floats(std::string_view name, Tensor& x, const Axes& axes, const TensorReduceOptions& options) {
  return {name, x, floating(options.dtype.value_or(x.dtype())), axes, options};
}

template <class Options>
TensorReduceOptions common_part(const Options& options) {
  return {options.keepdims, options.nans, options.dtype};
}

void require_all_elements(std::string_view name, const TensorReduceOptions& options) {
  if (options.nans == Nans::Omit) refuse(name, "it counts a NaN as not zero, and cannot omit it: use where() first");
}

using Spread = void(const kernels::Input&, const kernels::Output&, const Axes&, kernels::VarianceOptions);

Tensor spread(std::string_view name, Spread* function, Reduction reduction, double correction) {
  if (!std::isfinite(correction)) refuse(name, "the correction is {}, and must be finite", correction);
  reduction.with_parameter(correction);
  return reduction.call(part_type(reduction.dtype()),
                        [=](const auto& x, const auto& y, const Axes& axes, auto options) {
                          function(x, y, axes, {correction, options.nans});
                        });
}

}  // namespace

Tensor sum(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  return as_totals("sum", x, axes, options).call(kernels::sum);
}

Tensor prod(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  return as_totals("prod", x, axes, options).call(kernels::product);
}

Tensor min(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  return as_given("min", x, axes, options).of_real_numbers().of_some_elements().call(kernels::min);
}

Tensor max(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  return as_given("max", x, axes, options).of_real_numbers().of_some_elements().call(kernels::max);
}

Tensor argmin(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  const DType index = default_integer(x.device());
  return as_given("argmin", x, axes, options).of_real_numbers().of_some_elements().call(index, kernels::argmin);
}

Tensor argmax(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  const DType index = default_integer(x.device());
  return as_given("argmax", x, axes, options).of_real_numbers().of_some_elements().call(index, kernels::argmax);
}

Tensor any(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  require_all_elements("any", options);
  return as_given("any", x, axes, options)
      .call(DType::Bool, [](const auto& in, const auto& out, const Axes& over, auto) { kernels::any(in, out, over); });
}

Tensor all(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  require_all_elements("all", options);
  return as_given("all", x, axes, options)
      .call(DType::Bool, [](const auto& in, const auto& out, const Axes& over, auto) { kernels::all(in, out, over); });
}

Tensor count_nonzero(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  require_all_elements("count_nonzero", options);
  const DType given = options.dtype.value_or(x.dtype());
  Tensor flags = converted(converted(std::move(x), given), DType::Bool);
  return as_totals("count_nonzero", flags, axes, {.keepdims = options.keepdims}).call(kernels::sum);
}

Tensor mean(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  return as_floats("mean", x, axes, options).call(kernels::mean);
}

Tensor var(Tensor x, const Axes& axes, const TensorVarianceOptions& options) {
  return spread("var", kernels::variance, as_floats("var", x, axes, common_part(options)), options.correction);
}

Tensor standard_deviation(Tensor x, const Axes& axes, const TensorVarianceOptions& options) {
  constexpr std::string_view kName = "standard_deviation";
  return spread(kName, kernels::standard_deviation, as_floats(kName, x, axes, common_part(options)),
                options.correction);
}

Tensor vector_norm(Tensor x, const Axes& axes, const TensorVectorNormOptions& options) {
  const double order = options.order;
  if (std::isnan(order)) refuse("vector_norm", "the order is NaN");
  Reduction reduction = as_floats("vector_norm", x, axes, common_part(options));
  reduction.with_parameter(order);
  return reduction.call(part_type(reduction.dtype()), [=](const auto& in, const auto& out, const Axes& over, auto own) {
    kernels::vector_norm(in, out, over, {order, own.nans});
  });
}

Tensor logsumexp(Tensor x, const Axes& axes, const TensorReduceOptions& options) {
  return as_floats("logsumexp", x, axes, options).of_real_numbers().call(kernels::logsumexp);
}

Tensor reduce(Tensor x, const kernels::Operator& combine, const Axes& axes, const TensorReduceOptions& options) {
  return as_given("reduce", x, axes, options)
      .with_parameter(std::nullopt)
      .call([=](const auto& in, const auto& out, const Axes& over, auto own) {
        kernels::reduce(in, out, combine, over, own);
      });
}

}  // namespace cubelet
