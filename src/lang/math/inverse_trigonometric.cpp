// The angle of a sine, a cosine or a tangent.
#include "lang/math/coefficients.hpp"
#include "lang/math/functions.hpp"

namespace cubelet::lang {
namespace {

/// `quarters * pi / 2 - angle`, for 1 or 2 quarters.
Scalar complement(int quarters, const Scalar& angle) {
  return quarters * kHalfPi.at(0, angle) - (angle - quarters * kHalfPi.at(1, angle));
}

/// asin(|x|) up to a half. From there on, where it grows too steep for a polynomial, it is half of acos(|x|).
Scalar inner_angle(const Scalar& x) {
  const Bool steep = abs(x) > 0.5;
  const Scalar square = select(steep, mad(abs(x), -0.5, 0.5), x * x);
  const Scalar sine = select(steep, sqrt(square), abs(x));
  return mad(polynomial(square, kAsin) * square, sine, sine);
}

}  // namespace

Scalar soft_asin(const Scalar& x) {
  const Scalar angle = inner_angle(x);
  return copysign(select(abs(x) > 0.5, complement(1, 2 * angle), angle), x);
}

Scalar soft_acos(const Scalar& x) {
  const Scalar angle = inner_angle(x);
  const Scalar steep = select(x < 0, complement(2, 2 * angle), 2 * angle);
  return select(abs(x) > 0.5, steep, complement(1, flip_sign(angle, x)));
}

Scalar soft_atan(const Scalar& x) {
  const Bool steep = abs(x) > 1;
  const Scalar angle = odd_polynomial(select(steep, 1 / abs(x), abs(x)), kAtan);
  return copysign(select(steep, complement(1, angle), angle), x);
}

Scalar soft_atan2(const Scalar& y, const Scalar& x) {
  const Bool steep = abs(y) > abs(x);
  Scalar slope = select(steep, abs(x), abs(y)) / select(steep, abs(y), abs(x));
  slope = select(is_infinite(x) & is_infinite(y), 1, select((x == 0) & (y == 0), 0, slope));
  const Scalar angle = odd_polynomial(slope, kAtan);
  const Scalar flat = select(has_sign(x), complement(2, angle), angle);
  return copysign(select(steep, complement(1, flip_sign(angle, x)), flat), y);
}

}  // namespace cubelet::lang
