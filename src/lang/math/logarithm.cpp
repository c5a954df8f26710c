// Logarithms: the exponent, plus a polynomial in the distance of the significand from 1.
#include <numbers>

#include "lang/math/coefficients.hpp"
#include "lang/math/functions.hpp"
#include "lang/math/pairs.hpp"

namespace cubelet::lang {
namespace {

constexpr double kLeastSignificand = std::numbers::sqrt2 / 2;

/// A number as `(1 + offset) * 2^exponent`, in floats.
struct NearOne {
  Scalar offset;
  Scalar exponent;
};

NearOne near_one(const Scalar& x) {
  const Decomposed parts = decompose(x, kLeastSignificand);
  return {parts.significand - 1, to_float(parts.exponent)};
}

/// `log(1 + offset) - offset`.
Scalar curvature(const Scalar& offset) { return polynomial(offset, kLog1p) * (offset * offset); }

Scalar natural(const NearOne& x) {
  const Scalar small = mad(x.exponent, kLn2.at(1, x.offset), curvature(x.offset));
  return mad(x.exponent, kLn2.at(0, x.offset), small + x.offset);
}

/// `log(1 + offset) * factor`.
Scalar times(const Scalar& offset, const Constants& factor) {
  const double high = factor.at(0, offset);
  return mad(offset, high, mad(curvature(offset), high, offset * factor.at(1, offset)));
}

Scalar with_special_values(const Scalar& x, const Scalar& logarithm) {
  const Scalar special = select(x == 0, -kInfinity, select(x < 0, kNaN, x));
  return select((x > 0) & (bits(x) < ir::infinity_bits(x.dtype())), logarithm, special);
}

}  // namespace

// log(1 + f) = 2 atanh(s), with s = f / (2 + f). Only the first two terms of that series need the extra precision.
Pair log_as_pair(const Scalar& x) {
  const auto [offset, exponent] = near_one(x);
  const Scalar reciprocal = rough_reciprocal(2 + offset);
  const Scalar s = offset * reciprocal;
  const Scalar s_low = fma(-s, offset, offset - 2 * s) * reciprocal;

  const Pair square = exact_product(s, s);
  const Scalar higher = mad(polynomial(square.high, kAtanh), square.high, kTwoThirds.at(1, x));
  const Pair cubic = multiply(multiply(square, s), ordered_sum(cast(kTwoThirds.at(0, x), x.dtype()), higher));

  const Pair linear = ordered_sum(exponent * kLn2.at(0, x), 2 * s);
  const Pair sum = ordered_sum(linear.high, cubic.high);
  const Scalar slope = mad(square.high, mad(square.high, 2, 2), 2);
  const Scalar small = mad(s_low, slope, cubic.low) + (linear.low + sum.low);
  return ordered_sum(sum.high, mad(exponent, kLn2.at(1, x), small));
}

Scalar soft_log(const Scalar& x) { return with_special_values(x, natural(near_one(x))); }

Scalar soft_log2(const Scalar& x) {
  const auto [offset, exponent] = near_one(x);
  return with_special_values(x, exponent + times(offset, kLog2OfE));
}

Scalar soft_log10(const Scalar& x) {
  const auto [offset, exponent] = near_one(x);
  const Scalar small = mad(exponent, kLog10Of2.at(1, x), times(offset, kLog10OfE));
  return with_special_values(x, mad(exponent, kLog10Of2.at(0, x), small));
}

// The rounded sum only gives the exponent. The offset comes from `x` itself, as x 2^-e + (2^-e - 1).
Scalar soft_log1p(const Scalar& x) {
  const Scalar sum = 1 + x;
  const Scalar exponent = decompose_normal(sum, kLeastSignificand).exponent;
  const Scalar four_units = power_of_two(2 - exponent);  // One unit alone can be subnormal.
  const Scalar offset = mad(x * 0.25, four_units, mad(four_units, 0.25, -1));
  const Scalar result = with_special_values(sum, natural({offset, to_float(exponent)}));
  return select(abs(x) < two_to(-mantissa_bits(x) - 2), x, result);
}

}  // namespace cubelet::lang
