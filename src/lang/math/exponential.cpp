// Exponentials and powers: a polynomial near zero, times a power of two. The argument is clamped to just past where
// the result overflows or underflows, so that the last multiplication gives infinity or zero by itself.
#include "lang/math/exponential.hpp"

#include <numbers>

#include "lang/math/coefficients.hpp"
#include "lang/math/functions.hpp"
#include "lang/math/pairs.hpp"

namespace cubelet::lang {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::log2e;

/// Clamps the argument of an exponential that doubles each time it grows by `doubling`.
Scalar clamp_argument(const Scalar& x, double doubling) {
  const int most = exponent_bias(x) + mantissa_bits(x) + 2;
  return at_least(at_most(x, most * doubling), -most * doubling);
}

Doublings reduce(const Scalar& x, double per_unit, const Constants& doubling) {
  const Scalar n = round(x * per_unit);
  return {to_integer(n), mad(n, -doubling.at(1, x), mad(n, -doubling.at(0, x), x))};
}

Scalar exp_of(const Doublings& x) {
  return scale(1 + mad(polynomial(x.rest, kExp), x.rest * x.rest, x.rest), x.doublings);
}

}  // namespace

Doublings count_doublings(const Scalar& x) { return reduce(x, log2e, kLn2); }

Scalar expm1_of_rest(const Scalar& rest) { return mad(polynomial(rest, kExpm1), rest * rest, rest); }

Scalar expm1_of(const Doublings& x) {
  const Scalar power = power_of_two(x.doublings);
  return mad(expm1_of_rest(x.rest), power, power - 1);
}

Bool is_odd(const Scalar& x) {
  const Scalar half = x * 0.5;
  return abs(half - trunc(half)) == 0.5;
}

Scalar exp_of_pair(const Pair& x) {
  const Scalar clamped = clamp_argument(x.high, ln2);
  const Doublings reduced = count_doublings(clamped);
  return exp_of({reduced.doublings, reduced.rest + select(clamped == x.high, x.low, 0)});
}

Scalar soft_exp(const Scalar& x) { return exp_of(count_doublings(clamp_argument(x, ln2))); }

Scalar soft_exp2(const Scalar& x) {
  const Scalar clamped = clamp_argument(x, 1);
  const Scalar n = round(clamped);
  const Scalar rest = clamped - n;
  return scale(mad(polynomial(rest, kExp2), rest, 1), to_integer(n));
}

Scalar soft_exp10(const Scalar& x) {
  const Doublings reduced = reduce(clamp_argument(x, ln2 / ln10), ln10 / ln2, kLog10Of2);
  return scale(mad(polynomial(reduced.rest, kExp10), reduced.rest, 1), reduced.doublings);
}

Scalar soft_expm1(const Scalar& x) {
  const Doublings reduced =
      count_doublings(at_least(at_most(x, (exponent_bias(x) + 1.25) * ln2), -(mantissa_bits(x) + 4) * ln2));
  // The whole power of two would overflow a little before the result does.
  const Scalar half_power = power_of_two(reduced.doublings - 1);
  const Scalar result = 2 * mad(expm1_of_rest(reduced.rest), half_power, half_power - 0.5);
  return select(abs(x) < two_to(-mantissa_bits(x) - 2), x, result);
}

Scalar soft_pow(const Scalar& x, const Scalar& y) {
  const Scalar base = abs(x);
  Scalar result = exp_of_pair(multiply(log_as_pair(base), y));
  // An exponent this large gives 0, 1 or infinity, and is even.
  const Bool extreme = (magnitude_bits(y) >= detail::encode_float(two_to(64), y.dtype())) | !is_ordinary(x);
  if_(extreme | has_sign(x), [&] {
    const Scalar limit = select((base > 1) == (y > 0), kInfinity, cast(0, x.dtype()));
    result = select(extreme, select(base == 1, 1, limit), result);
    result = select(is_odd(y), copysign(result, x), result);
    const Bool complex = (x < 0) & is_finite(x) & (trunc(y) != y);
    result = select(is_nan(x) | is_nan(y) | complex, kNaN, result);
    result = select((y == 0) | (x == 1), 1, result);
  });
  return result;
}

}  // namespace cubelet::lang
