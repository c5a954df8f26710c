// The hyperbolic functions and their inverses, in forms that neither cancel near zero nor overflow too soon.
#include <numbers>

#include "lang/math/coefficients.hpp"
#include "lang/math/exponential.hpp"
#include "lang/math/functions.hpp"

namespace cubelet::lang {
namespace {

using std::numbers::ln2;

// (exp(|x|) + sign * exp(-|x|)) / 2. With |x| = n log(2) + r and w = sign / 4^n, the addition theorem makes that
// 2^(n - 1) ((1 + w) cosh(r) + (1 - w) sinh(r)).
Scalar half_sum(const Scalar& x, int sign) {
  const auto [n, rest] = count_doublings(at_most(abs(x), (exponent_bias(x) + 3) * ln2));
  const Scalar w = sign * power_of_two(-2 * clamp(n, 0, mantissa_bits(x)));
  const Scalar square = rest * rest;
  const Scalar even = (1 + w) * (polynomial(square, kCosh) * square);
  return scale((1 + w) + mad(1 - w, odd_polynomial(rest, kSinh), even), n - 1);
}

/// Whether 1 is nothing beside the square of `x`, which may overflow.
Bool is_large(const Scalar& x) { return x > two_to(mantissa_bits(x) / 2 + 2); }

/// log(2 x) where `x` is large, and `log1p(otherwise)` elsewhere.
Scalar inverse(const Scalar& x, const Scalar& otherwise) {
  const Scalar logarithm = log1p(select(is_large(x), x - 1, otherwise));
  return select(is_large(x), logarithm + ln2, logarithm);
}

}  // namespace

Scalar soft_sinh(const Scalar& x) { return copysign(half_sum(x, -1), x); }
Scalar soft_cosh(const Scalar& x) { return half_sum(x, 1); }

Scalar soft_tanh(const Scalar& x) {
  const Scalar grown = expm1_of(count_doublings(at_most(2 * abs(x), (mantissa_bits(x) + 5) * ln2)));
  return copysign(grown / (grown + 2), x);
}

Scalar soft_asinh(const Scalar& x) {
  const Scalar square = x * x;
  return copysign(inverse(abs(x), abs(x) + square / (1 + sqrt(1 + square))), x);
}

Scalar soft_acosh(const Scalar& x) {
  const Scalar excess = x - 1;
  return select(x < 1, kNaN, inverse(x, excess + sqrt(mad(excess, excess, 2 * excess))));
}

Scalar soft_atanh(const Scalar& x) { return copysign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x); }

}  // namespace cubelet::lang
