// The operations that only round or choose: signs, whole numbers, minima and maxima.
#include "lang/math/functions.hpp"

namespace cubelet::lang {

Scalar soft_copysign(const Scalar& magnitude, const Scalar& sign) {
  return bit_cast(magnitude_bits(magnitude) | (bits(sign) & ir::sign_bit(sign.dtype())), sign.dtype());
}

Scalar soft_round(const Scalar& x) {
  const double all_whole = two_to(mantissa_bits(x));
  return select(abs(x) < all_whole, copysign((abs(x) + all_whole) - all_whole, x), x);
}

Scalar soft_floor(const Scalar& x) {
  const Scalar nearest = round(x);
  return select(nearest > x, nearest - 1, nearest);
}

Scalar soft_ceil(const Scalar& x) { return -floor(-x); }
Scalar soft_trunc(const Scalar& x) { return copysign(floor(abs(x)), x); }

// Equal numbers have equal bits, but for the sign of a zero.
Scalar soft_min(const Scalar& a, const Scalar& b) {
  const Scalar tie = bit_cast(bits(a) | bits(b), a.dtype());
  return select(is_nan(a) | (a < b), a, select(a == b, tie, b));
}

Scalar soft_max(const Scalar& a, const Scalar& b) {
  const Scalar tie = bit_cast(bits(a) & bits(b), a.dtype());
  return select(is_nan(a) | (a > b), a, select(a == b, tie, b));
}

Scalar soft_fmin(const Scalar& a, const Scalar& b) { return select(is_nan(b) | (a < b), a, b); }
Scalar soft_fmax(const Scalar& a, const Scalar& b) { return select(is_nan(b) | (a > b), a, b); }

}  // namespace cubelet::lang
