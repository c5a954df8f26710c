// Square and cube roots, by Newton's method on their reciprocals, which needs no division.
#include <cmath>

#include "lang/math/coefficients.hpp"
#include "lang/math/functions.hpp"
#include "lang/tracer.hpp"

namespace cubelet::lang {
namespace {

/// An argument that is far from underflow, with its reciprocal root to a few ULP.
struct Lifted {
  Scalar value;
  Scalar inverse_root;
  Bool tiny;    // Whether `value` is the argument times the square of...
  double lift;  // ...this.
};

Lifted lift(const Scalar& x) {
  const int half = mantissa_bits(x) * 3 / 2;
  const Bool tiny = x < two_to(2 * half - exponent_bias(x));
  const Scalar value = select(tiny, x * two_to(2 * half), x);
  const PrecisionScope fast(ir::Precision::Fast);
  return {value, rsqrt(value), tiny, two_to(half)};
}

Bool is_positive_and_finite(const Scalar& x) { return (x > 0) & is_finite(x); }

}  // namespace

Scalar soft_sqrt(const Scalar& x) {
  const Lifted lifted = lift(x);
  // Near the largest float, the square of the root could round past it.
  const Bool huge = x > two_to(exponent_bias(x) - 1);
  const Scalar value = select(huge, x * 0.25, lifted.value);
  const Scalar inverse = select(huge, 2 * lifted.inverse_root, lifted.inverse_root);
  const Scalar guess = value * inverse;
  const Scalar near = mad(mad(-guess, guess, value), 0.5 * inverse, guess);

  // Tuckerman's test: a float is nearest to the root if the value lies between its products with its neighbours.
  const Scalar above = bit_cast(bits(near) + 1, x.dtype());
  const Scalar below = bit_cast(bits(near) - 1, x.dtype());
  const Scalar root = select(fma(-near, above, value) > 0, above, select(fma(-near, below, value) <= 0, below, near));
  const Scalar result = select(huge, 2 * root, select(lifted.tiny, root * (1 / lifted.lift), root));
  return select(is_positive_and_finite(x), result, select(x < 0, kNaN, x));
}

Scalar soft_rsqrt(const Scalar& x) {
  const Lifted lifted = lift(x);
  const Scalar& guess = lifted.inverse_root;
  const Scalar near = mad(mad(-lifted.value * guess, guess, 1), 0.5 * guess, guess);
  const Scalar special =
      select(x == 0, copysign(kInfinity, x), select(is_nan(x) | has_sign(x), kNaN, cast(0, x.dtype())));
  return select(is_positive_and_finite(x), select(lifted.tiny, near * lifted.lift, near), special);
}

Scalar soft_cbrt(const Scalar& x) {
  constexpr double kThird = 1.0 / 3;
  const Decomposed parts = decompose(abs(x));
  const Scalar exponent = to_float(parts.exponent);
  const Scalar thirds = round((exponent - 1) * kThird);
  const Scalar extra = mad(thirds, -3, exponent);  // 0, 1 or 2.
  const Scalar value = parts.significand * power_of_two(to_integer(extra));

  const Scalar seed = polynomial(parts.significand, kInverseCbrt);
  Scalar inverse =
      select(extra == 0, seed, seed * select(extra == 1, cast(std::cbrt(0.5), x.dtype()), std::cbrt(0.25)));
  if (x.dtype() == DType::F64) inverse = mad(mad(-value * inverse, inverse * inverse, 1), inverse * kThird, inverse);
  const Scalar slope = inverse * inverse;
  const Scalar guess = value * slope;
  const Scalar root = mad(fma(-guess * guess, guess, value), slope * kThird, guess);
  return select(is_ordinary(x), copysign(root * power_of_two(to_integer(thirds)), x), x);
}

Scalar soft_hypot(const Scalar& a, const Scalar& b) {
  // Beyond the limit the squares could leave the range, and the factor brings either end of it back inside.
  const double limit = two_to(exponent_bias(a) * 2 / 5);
  const double factor = two_to(exponent_bias(a) * 5 / 7);
  const Scalar larger = select(abs(a) > abs(b), abs(a), abs(b));
  const auto by_size = [&](double if_large) {
    return select(larger > limit, if_large, select(larger < 1 / limit, 1 / if_large, cast(1, a.dtype())));
  };
  const Scalar x = a * by_size(1 / factor);
  const Scalar y = b * by_size(1 / factor);
  return select(is_infinite(a) | is_infinite(b), kInfinity, sqrt(mad(x, x, y * y)) * by_size(factor));
}

}  // namespace cubelet::lang
