// Fast math: short polynomials, and no care for special values. Everything is built on division, rsqrt, exp2, log2,
// sin and cos, which GPUs have as instructions; these in turn have expansions that need nothing but the core.
#include <numbers>

#include "lang/math/coefficients.hpp"
#include "lang/math/exponential.hpp"
#include "lang/math/functions.hpp"
#include "lang/tracer.hpp"

namespace cubelet::lang {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::log2e;

/// x^(-halves / 2) within 6%: read as an integer, a float is nearly its own logarithm, but for an offset.
Scalar seed(const Scalar& x, int halves) {
  constexpr double kMeanShortfall = 0.0475;
  const double origin = (1 + halves / 2.0) * (exponent_bias(x) - kMeanShortfall) * two_to(mantissa_bits(x));
  return bit_cast(static_cast<std::uint64_t>(origin) - (halves == 1 ? bits(x) >> 1 : bits(x)), x.dtype());
}

/// How many of Newton's steps take a seed to the type's precision.
int newton_steps(const Scalar& x) { return x.dtype() == DType::F64 ? 4 : 3; }

Scalar reciprocal(const Scalar& x) {
  Scalar y = seed(x, 2);
  for (int step = 0; step < newton_steps(x); ++step) y = mad(mad(-x, y, 1), y, y);
  return y;
}

Scalar reciprocal_root(const Scalar& x) {
  Scalar y = seed(x, 1);
  for (int step = 0; step < newton_steps(x); ++step) y = mad(mad(-x * y, y, 1), 0.5 * y, y);
  return y;
}

// At the lower limit the power of two has the bits of 0, and at the upper those of infinity.
Scalar power(const Scalar& x) {
  const Scalar clamped = at_least(at_most(x, exponent_bias(x) + 1), -exponent_bias(x));
  const Scalar n = round(clamped);
  const Scalar rest = clamped - n;
  return mad(polynomial(rest, kFastExp2), rest, 1) * power_of_two(to_integer(n));
}

Scalar logarithm(const Scalar& x) {
  const Decomposed parts = decompose_normal(x, std::numbers::sqrt2 / 2);
  const Scalar offset = parts.significand - 1;
  return mad(polynomial(offset, kFastLog2), offset, to_float(parts.exponent));
}

Scalar sine(const Scalar& x, double phase) {
  const Scalar half_turns = phase == 0 ? x * std::numbers::inv_pi : mad(x, std::numbers::inv_pi, phase);
  const Scalar n = round(half_turns);
  const Scalar rest = half_turns - n;
  return flip_sign(polynomial(rest * rest, kFastSinPi) * rest, to_integer(n) << (ir::bits_of(x.dtype()) - 1));
}

std::optional<Scalar> basic(Op op, const Scalar& a, const Scalar& b) {
  switch (op) {
    case Op::Div: return a * reciprocal(b);
    case Op::Rsqrt: return reciprocal_root(a);
    case Op::Exp2: return power(a);
    case Op::Log2: return logarithm(a);
    case Op::Sin: return sine(a, 0);
    case Op::Cos: return sine(a, 0.5);
    default: return std::nullopt;
  }
}

Scalar raise(const Scalar& x, const Scalar& y) {
  const Scalar magnitude = select(x == 0, cast(y == 0, x.dtype()), exp2(y * log2(abs(x))));
  return select(is_odd(y), copysign(magnitude, x), magnitude);
}

Scalar error_function(const Scalar& x) {
  const Scalar magnitude = at_most(abs(x), by_type(x, 4, 6));
  return copysign(1 - exp2(polynomial(magnitude, kFastErf) * magnitude), x);
}

std::optional<Scalar> derived(Op op, const Scalar& a, const Scalar& b) {
  constexpr double kTanhIsOne = 20;
  const PrecisionScope fast(ir::Precision::Fast);
  switch (op) {
    case Op::Min:
    case Op::FMin: return select(a < b, a, b);
    case Op::Max:
    case Op::FMax: return select(a > b, a, b);
    case Op::Sqrt: return select(a == 0, a, a * rsqrt(a));
    case Op::Hypot: return sqrt(a * a + b * b);
    case Op::Exp: return exp2(a * log2e);
    case Op::Exp10: return exp2(a * (ln10 / ln2));
    case Op::Log: return log2(a) * ln2;
    case Op::Log10: return log2(a) * (ln2 / ln10);
    case Op::Pow: return raise(a, b);
    case Op::Tan: return sin(a) / cos(a);
    case Op::Tanh: return 1 - 2 / (exp2(at_most(a, kTanhIsOne) * (2 * log2e)) + 1);
    case Op::Erf: return error_function(a);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Scalar> approximate(Op op, const Scalar& a, const Scalar& b) {
  if (std::optional<Scalar> result = basic(op, a, b)) return result;
  return derived(op, a, b);
}

}  // namespace cubelet::lang
