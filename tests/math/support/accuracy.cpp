// The table of functions, which docs/math.md repeats, and the error of a result.
#include "math/support/accuracy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "ir/types.hpp"
#include "os/os.hpp"

namespace cubelet::test {
namespace {

using Exact = long double;
using Traced = const Scalar&;

constexpr double kWrong = std::numeric_limits<double>::infinity();

template <class Real>
Real least(Real a, Real b) {
  return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
}

Exact last_place(Exact value, DType dtype) {
  const ir::FloatFormat format = ir::format_of(dtype);
  return std::ldexp(1.0, std::clamp(std::ilogb(value), 1 - format.bias(), format.bias()) - format.mantissa_bits);
}

/// The distance in units of the last place of `exact`. It is infinite for a wrong NaN or a zero of the wrong sign.
double ulps(double got, long double exact, DType dtype) {
  if (std::isnan(got) || std::isnan(exact)) return std::isnan(got) == std::isnan(exact) ? 0 : kWrong;
  if (got == 0 && std::signbit(got) != std::signbit(exact)) return kWrong;
  if (got == exact) return 0;
  if (exact == 0 || std::isinf(exact)) return kWrong;
  // Infinity counts as the number after the largest.
  const Exact past_largest = 2.0L * std::ldexp(1.0, ir::format_of(dtype).bias());
  const auto bounded = [&](Exact value) { return std::clamp(value, -past_largest, past_largest); };
  return static_cast<double>(std::abs(bounded(got) - bounded(exact)) / last_place(exact, dtype));
}

double error_of(const Function& function, DType dtype, double a, double b, double got) {
  const Exact exact = dtype == DType::F64 ? function.exact.wide(a, b) : function.exact.narrow(a, b);
  if (got == exact && got != 0) return 0;
  if (flushes_subnormals(dtype)) {
    const bool operand = is_subnormal(a, dtype) || (function.operands == 2 && is_subnormal(b, dtype));
    if (operand || (is_subnormal(exact, dtype) && (got == 0 || is_subnormal(got, dtype)))) return 0;
  }
  // Of two zeros, these may give either.
  if ((function.name == "fmin" || function.name == "fmax") && got == exact) return 0;
  // Between its poles lgamma crosses zero, where only the absolute error is small.
  if (function.name == "lgamma" && a < 0 && std::abs(exact) < 1) {
    return std::isnan(got) ? kWrong : static_cast<double>(std::abs(got - exact) / last_place(1, dtype));
  }
  return ulps(got, exact, dtype);
}

}  // namespace

std::span<const Function> functions() {
  static const std::vector<Function> all{
      {"divide", "exact", 0.5, 2, [](Traced a, Traced b) { return a / b; }, [](auto a, auto b) { return a / b; }},
      {"sqrt", "exact", 0.5, 1, [](Traced a, Traced) { return sqrt(a); }, [](auto a, auto) { return std::sqrt(a); }},
      {"fmod", "exact", 0, 2, [](Traced a, Traced b) { return fmod(a, b); },
       [](auto a, auto b) { return std::fmod(a, b); }},
      {"remainder", "exact", 0, 2, [](Traced a, Traced b) { return remainder(a, b); },
       [](auto a, auto b) { return std::remainder(a, b); }},
      {"copysign", "exact", 0, 2, [](Traced a, Traced b) { return copysign(a, b); },
       [](auto a, auto b) { return std::copysign(a, b); }},
      {"floor", "exact", 0, 1, [](Traced a, Traced) { return floor(a); }, [](auto a, auto) { return std::floor(a); }},
      {"ceil", "exact", 0, 1, [](Traced a, Traced) { return ceil(a); }, [](auto a, auto) { return std::ceil(a); }},
      {"trunc", "exact", 0, 1, [](Traced a, Traced) { return trunc(a); }, [](auto a, auto) { return std::trunc(a); }},
      {"round", "exact", 0, 1, [](Traced a, Traced) { return round(a); },
       [](auto a, auto) { return std::nearbyint(a); }},
      {"min", "exact", 0, 2, [](Traced a, Traced b) { return min(a, b); }, [](auto a, auto b) { return least(a, b); }},
      {"max", "exact", 0, 2, [](Traced a, Traced b) { return max(a, b); },
       [](auto a, auto b) { return -least(-a, -b); }},
      {"fmin", "exact", 0, 2, [](Traced a, Traced b) { return fmin(a, b); },
       [](auto a, auto b) { return std::fmin(a, b); }},
      {"fmax", "exact", 0, 2, [](Traced a, Traced b) { return fmax(a, b); },
       [](auto a, auto b) { return std::fmax(a, b); }},
      {"rsqrt", "roots", 3, 1, [](Traced a, Traced) { return rsqrt(a); },
       [](auto a, auto) { return 1 / std::sqrt(a); }},
      {"cbrt", "roots", 2, 1, [](Traced a, Traced) { return cbrt(a); }, [](auto a, auto) { return std::cbrt(a); }},
      {"hypot", "roots", 4, 2, [](Traced a, Traced b) { return hypot(a, b); },
       [](auto a, auto b) { return std::hypot(a, b); }},
      {"exp", "exponential", 3, 1, [](Traced a, Traced) { return exp(a); }, [](auto a, auto) { return std::exp(a); }},
      {"exp2", "exponential", 3, 1, [](Traced a, Traced) { return exp2(a); },
       [](auto a, auto) { return std::exp2(a); }},
      {"exp10", "exponential", 3, 1, [](Traced a, Traced) { return exp10(a); },
       [](auto a, auto) { return std::pow(10, a); }},
      {"expm1", "exponential", 3, 1, [](Traced a, Traced) { return expm1(a); },
       [](auto a, auto) { return std::expm1(a); }},
      {"pow", "exponential", 4, 2, [](Traced a, Traced b) { return pow(a, b); },
       [](auto a, auto b) { return std::pow(a, b); }},
      {"log", "logarithm", 2, 1, [](Traced a, Traced) { return log(a); }, [](auto a, auto) { return std::log(a); }},
      {"log2", "logarithm", 2, 1, [](Traced a, Traced) { return log2(a); }, [](auto a, auto) { return std::log2(a); }},
      {"log10", "logarithm", 3, 1, [](Traced a, Traced) { return log10(a); },
       [](auto a, auto) { return std::log10(a); }},
      {"log1p", "logarithm", 2, 1, [](Traced a, Traced) { return log1p(a); },
       [](auto a, auto) { return std::log1p(a); }},
      {"sin", "trigonometric", 3, 1, [](Traced a, Traced) { return sin(a); }, [](auto a, auto) { return std::sin(a); }},
      {"cos", "trigonometric", 3, 1, [](Traced a, Traced) { return cos(a); }, [](auto a, auto) { return std::cos(a); }},
      {"tan", "trigonometric", 4, 1, [](Traced a, Traced) { return tan(a); }, [](auto a, auto) { return std::tan(a); }},
      {"asin", "angles", 3, 1, [](Traced a, Traced) { return asin(a); }, [](auto a, auto) { return std::asin(a); }},
      {"acos", "angles", 3, 1, [](Traced a, Traced) { return acos(a); }, [](auto a, auto) { return std::acos(a); }},
      {"atan", "angles", 3, 1, [](Traced a, Traced) { return atan(a); }, [](auto a, auto) { return std::atan(a); }},
      {"atan2", "angles", 4, 2, [](Traced a, Traced b) { return atan2(a, b); },
       [](auto a, auto b) { return std::atan2(a, b); }},
      {"sinh", "hyperbolic", 4, 1, [](Traced a, Traced) { return sinh(a); }, [](auto a, auto) { return std::sinh(a); }},
      {"cosh", "hyperbolic", 4, 1, [](Traced a, Traced) { return cosh(a); }, [](auto a, auto) { return std::cosh(a); }},
      {"tanh", "hyperbolic", 4, 1, [](Traced a, Traced) { return tanh(a); }, [](auto a, auto) { return std::tanh(a); }},
      {"asinh", "hyperbolic", 4, 1, [](Traced a, Traced) { return asinh(a); },
       [](auto a, auto) { return std::asinh(a); }},
      {"acosh", "hyperbolic", 4, 1, [](Traced a, Traced) { return acosh(a); },
       [](auto a, auto) { return std::acosh(a); }},
      {"atanh", "hyperbolic", 4, 1, [](Traced a, Traced) { return atanh(a); },
       [](auto a, auto) { return std::atanh(a); }},
      {"erf", "error", 3, 1, [](Traced a, Traced) { return erf(a); }, [](auto a, auto) { return std::erf(a); }},
      {"erfc", "error", 6, 1, [](Traced a, Traced) { return erfc(a); }, [](auto a, auto) { return std::erfc(a); }},
      {"tgamma", "gamma", 10, 1, [](Traced a, Traced) { return tgamma(a); },
       [](auto a, auto) { return std::tgamma(a); }},
      {"lgamma", "gamma", 6, 1, [](Traced a, Traced) { return lgamma(a); },
       [](auto a, auto) { return std::lgamma(a); }},
  };
  return all;
}

std::vector<Function> family(std::string_view name) {
  std::vector<Function> members;
  std::copy_if(functions().begin(), functions().end(), std::back_inserter(members),
               [&](const Function& function) { return function.family == name; });
  return members;
}

Expressions expressions_of(std::vector<Function> some) {
  return [some = std::move(some)](const Scalar& a, const Scalar& b) {
    std::vector<Scalar> results;
    results.reserve(some.size());
    for (const Function& function : some) results.push_back(function.traced(a, b));
    return results;
  };
}

Worst worst_error(const Function& function, DType dtype, const Operands& operands, const Bits& results) {
  Worst worst;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const double a = decode(operands.a[i], dtype);
    const double b = decode(operands.b[i], dtype);
    const double got = decode(results[i], dtype);
    const double error = error_of(function, dtype, a, b, got);
    if (error <= worst.ulps) continue;
    const std::string arguments = function.operands == 2 ? fmt::format("{}, {}", a, b) : fmt::format("{}", a);
    worst = {error, fmt::format("{}({}) in {} gives {}, not {}", function.name, arguments, name_of(dtype), got,
                                function.exact.wide(a, b))};
  }
  return worst;
}

void expect_within_bounds(std::span<const Function> some, DType dtype, const Operands& operands,
                          const std::vector<Bits>& results) {
  constexpr double kNarrowBound = 0.51;
  for (std::size_t row = 0; row < some.size(); ++row) {
    const Worst worst = worst_error(some[row], dtype, operands, results[row]);
    EXPECT_LE(worst.ulps, size_of(dtype) == 2 ? std::min(some[row].bound, kNarrowBound) : some[row].bound)
        << worst.what;
    if (os::environment("CUBELET_MATH_SAMPLES")) fmt::print("{:5.2f} ULP  {}\n", worst.ulps, worst.what);
  }
}

}  // namespace cubelet::test
