// Checks the types of a reduction, and chooses its method and its accumulator.
#include "kernels/reduce/request.hpp"

#include <cubelet/lang/language.hpp>

#include <array>
#include <cmath>
#include <limits>

#include "kernels/job/checks.hpp"
#include "kernels/job/numbers.hpp"
#include "kernels/reduce/operators.hpp"

namespace cubelet::kernels::detail::reducing {
namespace {

/// What a request is checked against. The arrays behind an output's functor may be of any type.
struct Call {
  std::string_view function;
  const Input& x;
  const Output& y;

  void require_real_input() const {
    require_type(function, "the input", x.dtype(), !is_complex(x.dtype()), "a real type");
  }
  void require_output(bool holds, std::string_view wanted) const {
    if (!y.functor()) require_type(function, "the output", y.dtype(), holds, wanted);
  }

  /// The accumulator for a result of the same kind as the elements.
  [[nodiscard]] DType accumulator() const {
    if (is_complex(x.dtype())) require_output(is_complex(y.dtype()), "a complex type, as the input is");
    return accumulator_type(x, y);
  }
  /// The same for a sum or a product.
  [[nodiscard]] DType total() const { return y.functor() ? type_of_sums(x, y) : accumulator(); }
  /// The real float type for a result that is a fraction.
  [[nodiscard]] DType fraction() const {
    require_output(is_float(y.dtype()) || is_complex(y.dtype()), "a float type");
    return real_type(accumulator_type(accumulator_type(x, y), DType::F32));
  }
  /// The same, but complex if the input is.
  [[nodiscard]] DType fraction_like_input() const { return accumulator_type(x.dtype(), fraction()); }
};

Reduction joined(Method method, Builtin builtin, DType accumulator) {
  return {method, accumulator, operator_of(builtin, accumulator)};
}

Value<Any> least_number(const Value<Any>& a, const Value<Any>& b) { return fmin(a, b); }
Value<Any> greatest_number(const Value<Any>& a, const Value<Any>& b) { return fmax(a, b); }

Reduction extreme(const Call& call, Builtin builtin, Nans nans) {
  call.require_real_input();
  const DType accumulator = arithmetic_type(call.x.dtype());
  if (nans == Nans::Propagate) return joined(Method::Join, builtin, accumulator);
  const Functor pick = builtin == Builtin::Min ? least_number : greatest_number;
  return {Method::Join, accumulator, Operator(pick, std::numeric_limits<double>::quiet_NaN())};
}

Reduction first_extreme(const Call& call, Method method, std::int64_t count) {
  call.require_real_input();
  const DType output = call.y.dtype();
  const std::size_t bits = std::min<std::size_t>(8 * size_of(output) - (is_signed_integer(output) ? 1 : 0), 62);
  if (!is_integer(output) || count > std::int64_t{1} << bits) {
    call.require_output(false, fmt::format("an integer type that holds the index {}", count - 1));
  }
  const DType input = call.x.dtype();
  // The greatest number of the type stands for no position.
  return {.method = method,
          .accumulator = input == DType::Bool ? DType::U32 : arithmetic_type(input),
          .position = count <= std::numeric_limits<std::int32_t>::max() ? DType::I32 : DType::I64};
}

Reduction norm_of_order(const Call& call, double order) {
  if (std::isnan(order)) refuse(call.function, "the order is NaN");
  const DType accumulator = call.fraction();
  if (accumulator == DType::F32 && std::abs(order) > std::numeric_limits<float>::max()) {
    order *= std::numeric_limits<double>::infinity();
  }
  if (order == 0) return joined(Method::JoinNonzero, Builtin::Sum, accumulator);
  if (order == 1) return joined(Method::JoinMagnitudes, Builtin::Sum, accumulator);
  if (order == 2) return {Method::EuclideanNorm, accumulator};
  if (std::isfinite(order)) return {order > 0 ? Method::PositiveNorm : Method::NegativeNorm, accumulator};
  if (order < 0) return joined(Method::JoinMagnitudes, Builtin::Min, accumulator);
  return {Method::JoinMagnitudes, accumulator, Operator([](auto a, auto b) { return cubelet::max(a, b); }, 0)};
}

Reduction choose_method(const Request& request, const Call& call, Nans nans, std::int64_t count) {
  switch (request.statistic) {
    case Statistic::Sum: return joined(Method::Join, Builtin::Sum, call.total());
    case Statistic::Product: return joined(Method::Join, Builtin::Product, call.total());
    case Statistic::Mean: return {Method::Mean, accumulator_type(call.accumulator(), call.fraction())};
    case Statistic::Min: return extreme(call, Builtin::Min, nans);
    case Statistic::Max: return extreme(call, Builtin::Max, nans);
    case Statistic::ArgMin: return first_extreme(call, Method::FirstLeast, count);
    case Statistic::ArgMax: return first_extreme(call, Method::FirstGreatest, count);
    case Statistic::Any: return joined(Method::JoinNonzero, Builtin::Max, DType::Bool);
    case Statistic::All: return joined(Method::JoinNonzero, Builtin::Min, DType::Bool);
    case Statistic::Variance: return {Method::Variance, call.fraction_like_input()};
    case Statistic::StandardDeviation: return {Method::StandardDeviation, call.fraction_like_input()};
    case Statistic::Norm: return norm_of_order(call, request.parameter);
    case Statistic::LogSumExp: call.require_real_input(); return {Method::LogSumExp, call.fraction()};
    case Statistic::Custom: break;
  }
  return {Method::Join, call.accumulator(), request.combine};
}

}  // namespace

std::string_view function_of(Statistic statistic) {
  static constexpr std::array kNames{"sum",
                                     "product",
                                     "mean",
                                     "min",
                                     "max",
                                     "argmin",
                                     "argmax",
                                     "any",
                                     "all",
                                     "variance",
                                     "standard_deviation",
                                     "vector_norm",
                                     "logsumexp",
                                     "reduce"};
  return kNames[static_cast<std::size_t>(statistic)];
}

std::vector<DType> Reduction::state_types() const {
  const DType real = real_type(accumulator);
  switch (method) {
    case Method::Join:
    case Method::JoinMagnitudes:
    case Method::JoinNonzero: return {accumulator};
    case Method::Mean: return nans == Nans::Omit ? std::vector{accumulator, real} : std::vector{accumulator};
    case Method::FirstLeast:
    case Method::FirstGreatest: return {accumulator, position};
    case Method::Variance:
    case Method::StandardDeviation: return {real, accumulator, real};
    default: return {real, real};
  }
}

Reduction describe(const Request& request, const Input& x, const Output& y, std::int64_t count) {
  const Nans nans = is_float(x.dtype()) || is_complex(x.dtype()) ? request.nans : Nans::Propagate;
  const Call call{function_of(request.statistic), x, y};
  Reduction reduction = choose_method(request, call, nans, count);
  reduction.nans = nans;
  if (request.statistic != Statistic::Norm && !std::isfinite(request.parameter)) {
    refuse(call.function, "the correction is {}, and must be finite", request.parameter);
  }
  return reduction;
}

Scalar parameter_of(const Request& request, const Reduction& reduction, std::int64_t count) {
  const double parameter = reduction.method == Method::Mean ? static_cast<double>(count) : request.parameter;
  if (real_type(reduction.accumulator) == DType::F64) return parameter;
  return static_cast<float>(parameter);
}

}  // namespace cubelet::kernels::detail::reducing
