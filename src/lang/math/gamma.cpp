// The gamma function and its logarithm. Both come from the logarithm as a pair, whose absolute error is small enough
// to take its exponential.
#include "lang/math/coefficients.hpp"
#include "lang/math/exponential.hpp"
#include "lang/math/functions.hpp"
#include "lang/math/pairs.hpp"

namespace cubelet::lang {
namespace {

/// From here on, Stirling's formula is used.
constexpr int kLarge = 8;

Pair log_of_pair(const Pair& x) {
  const Pair logarithm = log_as_pair(abs(x.high));
  return {logarithm.high, logarithm.low + x.low / x.high};
}

/// The product that the recurrence gives for gamma(x) / gamma(2 + t), or for its reciprocal if `nearest` is below 2.
/// Here x = nearest + t, and each factor is exact.
Pair recurrence(const Scalar& x, const Scalar& nearest) {
  const Scalar zero = cast(0, x.dtype());
  Pair product = choose(nearest == 0, ordered_sum(zero + 1, x), {zero + 1, zero});
  product = multiply(product, select(nearest < 2, x, select(nearest > 2, x - 1, 1)));
  for (int step = 2; step <= kLarge - 2; ++step) product = multiply(product, select(nearest >= step + 2, x - step, 1));
  return product;
}

Pair near_two(const Scalar& t) {
  const Pair linear = multiply(pair_of(kOneMinusEuler, t), t);
  const Pair sum = ordered_sum(linear.high, polynomial(t, kLgammaNearTwo) * (t * t));
  return {sum.high, sum.low + linear.low};
}

Pair stirling(const Scalar& x, const Pair& log_x) {
  const Scalar reciprocal = rough_reciprocal(at_most(x, two_to(mantissa_bits(x))));
  const Pair offset = pair_of(kStirlingOffset, x);
  const Pair small =
      ordered_sum(offset.high, mad(polynomial(reciprocal * reciprocal, kStirling), reciprocal, offset.low));
  return add(multiply(Pair{log_x.high - 1, log_x.low}, x - 0.5), small);
}

/// lgamma from -1/2 on.
Pair direct(const Scalar& x) {
  const Bool large = x >= kLarge;
  const Scalar nearest = round(x);
  const Pair logarithm = log_of_pair(choose(large, {x, cast(0, x.dtype())}, recurrence(x, nearest)));
  const Pair small = add(near_two(x - nearest), choose(nearest < 2, negate(logarithm), logarithm));
  return choose(large, stirling(x, logarithm), small);
}

/// lgamma of any finite number but a pole. By reflection, |gamma(-a)| gamma(a) = pi / |a sin(pi a)|.
Pair log_gamma(const Scalar& x) {
  const Bool reflected = x < -0.5;
  Pair result = direct(select(reflected, -x, x));
  if_(reflected, [&] {
    const Scalar t = x - round(x);
    const Pair log_sinc = exact_product(polynomial(t * t, kLogSinc), t * t);
    result = negate(add(add(result, log_of_pair(exact_product(x, t))), log_sinc));
  });
  return exact_sum(result.high, result.low);
}

Bool is_pole(const Scalar& x) { return (x <= 0) & (round(x) == x); }

}  // namespace

Scalar soft_lgamma(const Scalar& x) {
  const Scalar result = log_gamma(x).high;
  return select(is_nan(x), x, select(is_pole(x) | !is_finite(x) | !is_finite(result), kInfinity, result));
}

Scalar soft_tgamma(const Scalar& x) {
  constexpr double kPastOverflow = 200;
  const Scalar magnitude = exp_of_pair(log_gamma(at_most(x, kPastOverflow)));
  // Rounding makes the small factorials exact.
  Scalar result = select(round(x) == x, round(magnitude), magnitude);
  result = select((x < 0) & is_odd(floor(x)), -result, result);
  return select(x == 0, copysign(kInfinity, x), select(is_pole(x) | is_nan(x), kNaN, result));
}

}  // namespace cubelet::lang
