// Sums and products that keep their rounding errors.
#include "lang/math/pairs.hpp"

namespace cubelet::lang {

Pair pair_of(const Constants& constant, const Scalar& like) {
  return {cast(constant.at(0, like), like.dtype()), cast(constant.at(1, like), like.dtype())};
}

Pair choose(const Bool& condition, const Pair& a, const Pair& b) {
  return {select(condition, a.high, b.high), select(condition, a.low, b.low)};
}

Pair exact_sum(const Scalar& a, const Scalar& b) {
  const Scalar sum = a + b;
  const Scalar of_b = sum - a;
  return {sum, (a - (sum - of_b)) + (b - of_b)};
}

Pair ordered_sum(const Scalar& large, const Scalar& small) {
  const Scalar sum = large + small;
  return {sum, small - (sum - large)};
}

Pair exact_product(const Scalar& a, const Scalar& b) {
  const Scalar product = a * b;
  return {product, fma(a, b, -product)};
}

Pair negate(const Pair& a) { return {-a.high, -a.low}; }

Pair add(const Pair& a, const Pair& b) {
  const Pair sum = exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

Pair multiply(const Pair& a, const Scalar& b) {
  const Pair product = exact_product(a.high, b);
  return {product.high, mad(a.low, b, product.low)};
}

Pair multiply(const Pair& a, const Pair& b) {
  const Pair product = multiply(a, b.high);
  return {product.high, mad(a.high, b.low, product.low)};
}

}  // namespace cubelet::lang
