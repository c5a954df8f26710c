// The error function and its complement, each by one formula over the whole range.
#include <numbers>

#include "lang/math/coefficients.hpp"
#include "lang/math/exponential.hpp"
#include "lang/math/functions.hpp"
#include "lang/math/pairs.hpp"

namespace cubelet::lang {

// erf(x) = -expm1(log(erfc(x))). That logarithm is close to a parabola, and the further out, the less its error counts:
// so one polynomial serves, and one part of log(2).
Scalar soft_erf(const Scalar& x) {
  const Scalar magnitude = at_most(abs(x), by_type(x, 4, 6));
  // Fused, since the product alone is subnormal for the least normal numbers, and some GPUs would flush it.
  const Scalar decay = fma(polynomial(magnitude, kErf), magnitude, magnitude);
  const Scalar n = round(decay * -std::numbers::log2e);
  return copysign(expm1_of({to_integer(n), mad(n, -std::numbers::ln2, -decay)}), x);
}

// Without its decay, erfc is nearly constant, and a smooth function of a variable that maps all x to a short interval.
Scalar soft_erfc(const Scalar& x) {
  const Scalar magnitude = at_most(abs(x), by_type(x, 10.25, 27.5));
  const Scalar excess = polynomial((magnitude - 2) / (magnitude + 2), kErfc);
  const Scalar decay = exp_of_pair(exact_product(-magnitude, magnitude));
  const Scalar tail = mad(decay, excess, decay) / mad(magnitude, 2, 1);
  return select(x < 0, 2 - tail, tail);
}

}  // namespace cubelet::lang
