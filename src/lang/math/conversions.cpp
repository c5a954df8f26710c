// Casts from and to floats, on their bits. Each rounds once: any step through f32 on the way is exact.
#include <algorithm>

#include "lang/math/functions.hpp"

namespace cubelet::lang {
namespace {

int width_of(DType dtype) { return static_cast<int>(ir::bits_of(dtype)); }
std::uint64_t bit(int place) { return std::uint64_t{1} << place; }

/// What has to be added to the bits of a `narrow` float, once they stand where those of a `wide` one do.
std::uint64_t rebias(DType narrow, DType wide) {
  return (ir::format_of(wide).bias() - ir::format_of(narrow).bias()) * bit(ir::format_of(wide).mantissa_bits);
}

Scalar widen(const Scalar& x, DType to) {
  const DType from = x.dtype();
  const Scalar code = cast(bits(x), ir::as_unsigned(to));
  const Scalar at_top = code << (width_of(to) - width_of(from));
  if (rebias(from, to) == 0) return bit_cast(at_top, to);

  const int wide_mantissa = ir::format_of(to).mantissa_bits;
  const Scalar magnitude = code & (ir::sign_bit(from) - 1);
  const Scalar moved = magnitude << (wide_mantissa - mantissa_bits(x));
  const Scalar normal = moved + rebias(from, to);
  // A subnormal gets the hidden one of the least normal number, which is then taken away again.
  const Scalar subnormal = bits(bit_cast(normal + bit(wide_mantissa), to) - two_to(1 - exponent_bias(x)));
  const Scalar finite = select(magnitude < bit(mantissa_bits(x)), subnormal, normal);
  return flip_sign(bit_cast(select(magnitude > ir::largest_bits(from), moved | ir::infinity_bits(to), finite), to),
                   at_top);
}

Scalar narrow(const Scalar& x, DType to) {
  const DType from = x.dtype();
  const ir::FloatFormat format = ir::format_of(to);
  const int dropped = mantissa_bits(x) - format.mantissa_bits;
  const Scalar magnitude = magnitude_bits(x);

  Scalar code = shift_rounding(magnitude - rebias(to, from), cast(dropped, magnitude.dtype()));
  if (rebias(to, from) != 0) {
    // Beside this number, the last place of `x` is worth the least subnormal, so that adding it rounds.
    const double offset = two_to(1 - format.bias() + dropped);
    const Scalar subnormal = bits(abs(x) + offset) - detail::encode_float(offset, from);
    code = select(abs(x) < two_to(1 - format.bias()), subnormal, code);
    code = min(code, size_of(to) == 1 ? ir::largest_bits(to) : ir::infinity_bits(to));
  }
  if (to == DType::E5M2) code = select(is_infinite(x), ir::infinity_bits(to), code);
  code = select(is_nan(x), detail::encode_float(kNaN, to), code);
  const Scalar sign = (bits(x) >> (width_of(from) - width_of(to))) & ir::sign_bit(to);
  return bit_cast(cast(code | sign, ir::as_unsigned(to)), to);
}

Scalar float_to_float(const Scalar& x, DType to) {
  const DType from = x.dtype();
  if (size_of(from) < 4 && to != DType::F32) return cast(cast(x, DType::F32), to);
  return size_of(from) < size_of(to) ? widen(x, to) : narrow(x, to);
}

Scalar float_to_integer(const Scalar& x, DType to) {
  if (size_of(x.dtype()) < 4) return cast(cast(x, DType::F32), to);
  if (size_of(to) < 4) {
    const std::int64_t lowest = is_signed_integer(to) ? ir::sign_extend(ir::sign_bit(to), to) : 0;
    return cast(clamp(cast(x, DType::I32), lowest, ir::largest_bits(to)), to);
  }
  const DType word = size_of(to) == 8 ? DType::U64 : ir::as_unsigned(x.dtype());
  const int top = width_of(word) - 1;
  const Scalar field = cast(magnitude_bits(x) >> mantissa_bits(x), word);
  const Scalar significand = (cast(bits(x), word) << (top - mantissa_bits(x))) | bit(top);
  const Scalar whole = cast(significand >> ((exponent_bias(x) + top - field) & top), to);

  const Bool too_large = field >= exponent_bias(x) + width_of(to) - (is_signed_integer(to) ? 1 : 0);
  const Bool gives_zero = (field < exponent_bias(x)) | is_nan(x);
  const Scalar largest = cast(ir::largest_bits(to), to);
  if (is_unsigned_integer(to)) return select(gives_zero | has_sign(x), 0, select(too_large, largest, whole));
  const Scalar negative = select(too_large, ~largest, -whole);
  return select(gives_zero, 0, select(has_sign(x), negative, select(too_large, largest, whole)));
}

/// An unsigned integer of 32 or 64 bits as a float that has the range for it.
Scalar unsigned_to_float(const Scalar& x, DType to) {
  const ir::FloatFormat format = ir::format_of(to);
  const Scalar wide = size_of(to) == 8 ? cast(x, DType::U64) : x;
  const int top = width_of(wide.dtype()) - 1;
  const Scalar zeros = leading_zeros(wide);
  const Scalar aligned = wide << (zeros & top);
  // One place down leaves room for the carry, and the bit that falls out still breaks a tie.
  const Scalar significand =
      shift_rounding((aligned >> 1) | (aligned & 1), cast(top - 1 - format.mantissa_bits, wide.dtype()));
  const Scalar code = ((format.bias() + top - 1 - zeros) << format.mantissa_bits) + significand;
  return bit_cast(cast(select(x == 0, 0, code), ir::as_unsigned(to)), to);
}

Scalar integer_to_float(const Scalar& x, DType to) {
  const DType from = x.dtype();
  // An integer that f32 has to round is far beyond the largest f16 or 8-bit float.
  if (size_of(to) < 4 && (to != DType::BF16 || size_of(from) < 4)) return cast(cast(x, DType::F32), to);
  if (size_of(from) < 4) return cast(cast(x, DType::I32), to);
  if (is_unsigned_integer(from)) return unsigned_to_float(x, to);
  const Scalar magnitude = unsigned_to_float(bits(abs(x)), to);
  return select(x < 0, -magnitude, magnitude);
}

}  // namespace

Scalar soft_cast(const Scalar& x, DType to) {
  if (to == DType::Bool) return magnitude_bits(x) != 0;
  if (x.dtype() == DType::Bool) return select(x, cast(1, to), cast(0, to));
  if (is_integer(x.dtype())) return integer_to_float(x, to);
  return is_integer(to) ? float_to_integer(x, to) : float_to_float(x, to);
}

}  // namespace cubelet::lang
