// The building blocks of the math functions.
#include "lang/math/floats.hpp"

#include <cmath>
#include <iterator>

#include "lang/tracer.hpp"

namespace cubelet::lang {
namespace {

DType float_of_size(const Scalar& integer) { return size_of(integer.dtype()) == 8 ? DType::F64 : DType::F32; }

Scalar signed_bits(const Scalar& x) { return bit_cast(x, ir::as_signed(x.dtype())); }

}  // namespace

double two_to(int exponent) { return std::ldexp(1.0, exponent); }

Scalar bits(const Scalar& x) { return bit_cast(x, ir::as_unsigned(x.dtype())); }
Scalar magnitude_bits(const Scalar& x) { return bits(x) & (ir::sign_bit(x.dtype()) - 1); }

Bool is_nan(const Scalar& x) { return magnitude_bits(x) > ir::infinity_bits(x.dtype()); }
Bool is_infinite(const Scalar& x) { return magnitude_bits(x) == ir::infinity_bits(x.dtype()); }
Bool is_finite(const Scalar& x) { return magnitude_bits(x) < ir::infinity_bits(x.dtype()); }
Bool is_ordinary(const Scalar& x) { return is_finite(x) & (x != 0); }
Bool has_sign(const Scalar& x) { return signed_bits(x) < 0; }

Scalar flip_sign(const Scalar& x, const Scalar& sign) {
  return bit_cast(bits(x) ^ (bits(sign) & ir::sign_bit(x.dtype())), x.dtype());
}

Scalar at_most(const Scalar& x, double limit) { return select(x > limit, limit, x); }
Scalar at_least(const Scalar& x, double limit) { return select(x < limit, limit, x); }

Scalar mad(const Scalar& a, const Scalar& b, const Scalar& c) {
  const PrecisionScope may_fuse(ir::Precision::Normal);
  return a * b + c;
}

Scalar polynomial(const Scalar& x, const Constants& coefficients) {
  const std::initializer_list<double> terms = coefficients.of(x);
  Scalar sum = *std::rbegin(terms);
  for (auto term = std::next(std::rbegin(terms)); term != std::rend(terms); ++term) sum = mad(sum, x, *term);
  return sum;
}

Scalar odd_polynomial(const Scalar& x, const Constants& coefficients) {
  const Scalar square = x * x;
  return mad(polynomial(square, coefficients) * square, x, x);
}

Scalar rough_reciprocal(const Scalar& x) {
  const PrecisionScope fast(ir::Precision::Fast);
  return 1 / x;
}

// Beside 1.5 * 2^(mantissa bits), the last place of a float is worth 1.
Scalar to_integer(const Scalar& whole) {
  const double offset = 1.5 * two_to(mantissa_bits(whole));
  return signed_bits(whole + offset) - detail::encode_float(offset, whole.dtype());
}

Scalar to_float(const Scalar& integer) { return cast(cast(integer, DType::I32), float_of_size(integer)); }

Scalar power_of_two(const Scalar& n) {
  const ir::FloatFormat format = ir::format_of(float_of_size(n));
  return bit_cast((n + format.bias()) << format.mantissa_bits, float_of_size(n));
}

Scalar scale(const Scalar& x, const Scalar& n) {
  const Scalar half = n >> 1;
  return x * power_of_two(half) * power_of_two(n - half);
}

Decomposed decompose_normal(const Scalar& x, double least) {
  const int shift = mantissa_bits(x);
  const std::uint64_t start = detail::encode_float(least, x.dtype());
  const Scalar above = signed_bits(x) - start;
  return {bit_cast((above & ((std::uint64_t{1} << shift) - 1)) + start, x.dtype()), above >> shift};
}

Decomposed decompose(const Scalar& x, double least) {
  const int lift = mantissa_bits(x);
  const Bool subnormal = x < two_to(1 - exponent_bias(x));
  const Decomposed parts = decompose_normal(select(subnormal, x * two_to(lift), x), least);
  return {parts.significand, select(subnormal, parts.exponent - lift, parts.exponent)};
}

Scalar shift_rounding(const Scalar& value, const Scalar& count) {
  const Scalar below_half = (cast(1, value.dtype()) << (count - 1)) - 1;
  return (value + below_half + ((value >> count) & 1)) >> count;
}

}  // namespace cubelet::lang
