// Bit counts, the upper half of a product and saturation. Narrow integers go through 32 bits, and the bit counts of
// 64-bit ones through their halves, since that is the width which targets have instructions for.
#include "lang/math/functions.hpp"

namespace cubelet::lang {
namespace {

int width_of(const Scalar& x) { return static_cast<int>(ir::bits_of(x.dtype())); }

/// The 32-bit mask of every other run of `length` bits, the lowest included.
constexpr std::uint32_t alternating(int length) { return ~std::uint32_t{0} / ((std::uint32_t{1} << length) + 1); }

Scalar count_ones(const Scalar& x) {
  const Scalar pairs = x - ((x >> 1) & alternating(1));
  const Scalar nibbles = (pairs & alternating(2)) + ((pairs >> 2) & alternating(2));
  const Scalar bytes = (nibbles + (nibbles >> 4)) & alternating(4);
  return (bytes * 0x01010101) >> 24;
}

Scalar on_word(Op op, Scalar x) {
  if (op == Op::Popcount) return count_ones(x);
  if (op == Op::TrailingZeros) return popcount(~x & (x - 1));
  for (int length = 1; length < 32; length *= 2) {
    const std::uint32_t mask = alternating(length);
    x = op == Op::LeadingZeros ? x | (x >> length) : ((x >> length) & mask) | ((x & mask) << length);
  }
  return op == Op::LeadingZeros ? popcount(~x) : x;
}

Scalar on_part_of_word(Op op, const Scalar& x, int width) {
  switch (op) {
    case Op::Popcount: return popcount(x);
    case Op::LeadingZeros: return leading_zeros(x) - (32 - width);
    case Op::TrailingZeros: return trailing_zeros(x | (1 << width));
    default: return reverse_bits(x) >> (32 - width);
  }
}

Scalar on_two_words(Op op, const Scalar& x) {
  const Scalar low = cast(x, DType::U32);
  const Scalar high = cast(x >> 32, DType::U32);
  switch (op) {
    case Op::Popcount: return popcount(low) + popcount(high);
    case Op::LeadingZeros: return select(high == 0, leading_zeros(low) + 32, leading_zeros(high));
    case Op::TrailingZeros: return select(low == 0, trailing_zeros(high) + 32, trailing_zeros(low));
    default: return (cast(reverse_bits(low), DType::U64) << 32) | cast(reverse_bits(high), DType::U64);
  }
}

Scalar on_bits(Op op, const Scalar& x) {
  if (width_of(x) < 32) return on_part_of_word(op, cast(x, DType::U32), width_of(x));
  return width_of(x) == 32 ? on_word(op, x) : on_two_words(op, x);
}

Scalar upper_product(const Scalar& a, const Scalar& b) {
  const int width = width_of(a);
  if (width < 32) {
    const DType word = is_signed_integer(a.dtype()) ? DType::I32 : DType::U32;
    return cast((cast(a, word) * cast(b, word)) >> width, a.dtype());
  }
  if (is_signed_integer(a.dtype())) {
    // Read as unsigned, a negative factor is 2^width too large.
    const Scalar excess = ((a >> (width - 1)) & b) + ((b >> (width - 1)) & a);
    return cast(mul_hi(bits(a), bits(b)), a.dtype()) - excess;
  }
  const int half = width / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  const Scalar first = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half);
  const Scalar second = (a & mask) * (b >> half) + (first & mask);
  return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}

Scalar saturate(Op op, const Scalar& a, const Scalar& b) {
  const bool adds = op == Op::AddSat;
  if (is_unsigned_integer(a.dtype())) return adds ? a + min(b, ~a) : a - min(a, b);
  const Scalar wrapped = adds ? a + b : a - b;
  const Bool overflows = ((a ^ wrapped) & (adds ? b ^ wrapped : a ^ b)) < 0;
  return select(overflows, (a >> (width_of(a) - 1)) ^ ir::largest_bits(a.dtype()), wrapped);
}

}  // namespace

Scalar soft_integer(Op op, const Scalar& a, const Scalar& b) {
  if (op == Op::MulHi) return upper_product(a, b);
  if (op == Op::AddSat || op == Op::SubSat) return saturate(op, a, b);
  return cast(on_bits(op, bits(a)), a.dtype());
}

}  // namespace cubelet::lang
