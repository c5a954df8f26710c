// Division that rounds correctly, from a reciprocal that does not, and the two exact remainders.
#include "lang/math/functions.hpp"

namespace cubelet::lang {
namespace {

/// The float nearest to a quotient, and what it leaves of the dividend.
struct Quotient {
  Scalar value;
  Scalar rest;
};

// One correction gives one of the two floats around the quotient. Their remainders are exact, and tell which is nearer.
Quotient divide_positive(const Scalar& a, const Scalar& b) {
  const Scalar reciprocal = rough_reciprocal(b);
  const Scalar guess = a * reciprocal;
  const Scalar near = mad(fma(-b, guess, a), reciprocal, guess);
  const Scalar rest = fma(-b, near, a);
  const Scalar other = bit_cast(select(rest < 0, bits(near) - 1, bits(near) + 1), a.dtype());
  const Scalar other_rest = fma(-b, other, a);
  const Bool better = abs(other_rest) < abs(rest);
  return {select(better, other, near), select(better, other_rest, rest)};
}

// A subnormal result is rounded a second time, with the remainder to break what only looks like a tie.
Scalar scale_quotient(const Quotient& quotient, const Scalar& shift) {
  const Scalar& value = quotient.value;
  const int mantissa = mantissa_bits(value);
  const std::uint64_t hidden = std::uint64_t{1} << mantissa;
  const Scalar field = cast(bits(value) >> mantissa, shift.dtype()) + shift;
  const Scalar normal = bits(value) + (bits(shift) << mantissa);

  const Scalar digits = ((bits(value) & (hidden - 1)) | hidden) << 2;
  const Scalar nudged = select(quotient.rest == 0, digits, select(quotient.rest < 0, digits - 1, digits + 1));
  const Scalar subnormal = shift_rounding(nudged, bits(clamp(3 - field, 1, mantissa + 5)));
  const Scalar finite = bit_cast(select(field > 0, normal, subnormal), value.dtype());
  return select(field > 2 * exponent_bias(value), kInfinity, finite);
}

/// Whether the exponent is in the middle third or so of its range, where no step of a division leaves it.
Bool is_moderate(const Scalar& x) {
  const std::uint64_t least = detail::encode_float(two_to(-exponent_bias(x) * 3 / 8), x.dtype());
  const std::uint64_t most = detail::encode_float(two_to(exponent_bias(x) * 3 / 8), x.dtype());
  return magnitude_bits(x) - least < most - least;
}

/// |a| less a multiple of |b|, in units that make |b| the `modulus`, from 1 to 2.
struct Reduced {
  Scalar rest;  // Below the modulus in magnitude.
  Scalar modulus;
  Scalar exponent;  // Of the unit.
  Bool odd;         // Whether the multiple is.
};

// Long division, with as many bits in a step as a rough reciprocal gets right. Each remainder is exact.
Reduced reduce(const Scalar& a, const Scalar& b) {
  const Decomposed dividend = decompose(abs(a));
  const Decomposed divisor = decompose(abs(b));
  const Scalar reciprocal = rough_reciprocal(divisor.significand);
  Scalar rest = dividend.significand;
  Scalar left = max(dividend.exponent - divisor.exponent, -1);
  Scalar digits = cast(0, a.dtype());
  const auto step = [&] {
    const Scalar taken = min(left, mantissa_bits(a) - 6);
    const Scalar shifted = rest * power_of_two(taken);
    digits = select(taken < 0, 0, round(shifted * reciprocal));
    rest = fma(-digits, divisor.significand, shifted);
    left = left - taken;
  };
  step();
  while_([&] { return left > 0; }, step);
  return {rest, divisor.significand, divisor.exponent, (to_integer(digits) & 1) != 0};
}

Scalar finish_remainder(const Scalar& a, const Scalar& b, const Scalar& rest, const Bool& unchanged) {
  const Scalar result = select(unchanged | is_infinite(b), a, flip_sign(rest, a));
  return select(is_finite(a) & !is_nan(b) & (b != 0), result, kNaN);
}

}  // namespace

Scalar soft_divide(const Scalar& a, const Scalar& b) {
  const Bool extreme = !(is_moderate(a) & is_moderate(b));
  Scalar dividend = abs(a);
  Scalar divisor = abs(b);
  Scalar shift = cast(0, ir::as_signed(a.dtype()));
  if_(extreme, [&] {
    const Decomposed above = decompose(dividend);
    const Decomposed below = decompose(divisor);
    dividend = above.significand;
    divisor = below.significand;
    shift = above.exponent - below.exponent;
  });
  const Quotient quotient = divide_positive(dividend, divisor);
  Scalar result = quotient.value;
  if_(extreme, [&] {
    const Bool infinite = is_infinite(a) | (b == 0);
    const Bool zero = is_infinite(b) | (a == 0);
    result = select(infinite, kInfinity, select(zero, 0, scale_quotient(quotient, shift)));
    result = select(is_nan(a) | is_nan(b) | (infinite & zero), kNaN, result);
  });
  return flip_sign(result, bits(a) ^ bits(b));
}

// With the reciprocal rounded correctly, one correction rounds the quotient so too (Brisebarre, Muller and Raina,
// 2004). The signs are those that keep a zero's.
Scalar usual_quotient(const Scalar& a, const Scalar& b) {
  const Scalar reciprocal = 1 / abs(b);
  const Scalar guess = a * reciprocal;
  return flip_sign(fma(fma(guess, abs(b), -a), -reciprocal, guess), b);
}

// Within these bounds neither the quotient nor its remainder overflows or is subnormal.
Bool is_rare_quotient(const Scalar& a, const Scalar& b) {
  constexpr double kLargest = 0x1p60;
  return (((abs(a) < 1 / kLargest) & (a != 0)) | (abs(a) > kLargest)) | !is_moderate(b);
}

Scalar soft_fmod(const Scalar& a, const Scalar& b) {
  const Reduced reduced = reduce(a, b);
  const Scalar rest = select(reduced.rest < 0, reduced.rest + reduced.modulus, reduced.rest);
  return finish_remainder(a, b, scale(rest, reduced.exponent), abs(a) < abs(b));
}

Scalar soft_remainder(const Scalar& a, const Scalar& b) {
  const Reduced reduced = reduce(a, b);
  const Scalar twice = 2 * abs(reduced.rest);
  const Bool beyond_half = (twice > reduced.modulus) | ((twice == reduced.modulus) & reduced.odd);
  const Scalar rest = select(beyond_half, reduced.rest - copysign(reduced.modulus, reduced.rest), reduced.rest);
  return finish_remainder(a, b, scale(rest, reduced.exponent), 2 * abs(a) < abs(b));
}

}  // namespace cubelet::lang
