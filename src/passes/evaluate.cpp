// The meaning of the exactly defined operations, on the host.
#include "passes/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/types.hpp"
#include "passes/intervals.hpp"

namespace cubelet::passes {
namespace {

using detail::decode_float;
using detail::encode_float;
using ir::Op;
using Bits = std::uint64_t;

Bits multiply_high(DType type, Wide a, Wide b) {
  __extension__ using UnsignedWide = unsigned __int128;  // The product of two u64 is too large for a Wide.
  return static_cast<Bits>((static_cast<UnsignedWide>(a) * static_cast<UnsignedWide>(b)) >> ir::bits_of(type));
}

Bits reverse_bits(Bits bits, unsigned width) {
  Bits reversed = 0;
  for (unsigned bit = 0; bit < width; ++bit) reversed = reversed << 1U | (bits >> bit & 1U);
  return reversed;
}

// The bits above the type's width are left to the caller.
std::optional<Bits> on_integers(Op op, DType type, Bits x, Bits y) {
  const Wide a = number_of(x, type);
  const Wide b = number_of(y, type);
  const unsigned width = ir::bits_of(type);
  const Interval all = Interval::of(type);
  switch (op) {
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::Div: return b == 0 ? 0 : static_cast<Bits>(a / b);
    case Op::Rem: return b == 0 ? 0 : static_cast<Bits>(a % b);
    case Op::Neg: return 0 - x;
    case Op::Abs: return a < 0 ? 0 - x : x;
    case Op::Min: return a < b ? x : y;
    case Op::Max: return a < b ? y : x;
    case Op::And: return x & y;
    case Op::Or: return x | y;
    case Op::Xor: return x ^ y;
    case Op::Not: return ~x;
    case Op::Shl: return x << (y % width);
    case Op::Shr: return static_cast<Bits>(a >> (y % width));
    case Op::MulHi: return multiply_high(type, a, b);
    case Op::AddSat: return static_cast<Bits>(std::clamp(a + b, all.low, all.high));
    case Op::SubSat: return static_cast<Bits>(std::clamp(a - b, all.low, all.high));
    case Op::Popcount: return std::popcount(x);
    case Op::LeadingZeros: return width - std::bit_width(x);
    case Op::TrailingZeros: return x == 0 ? width : static_cast<unsigned>(std::countr_zero(x));
    case Op::ReverseBits: return reverse_bits(x, width);
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    default: return std::nullopt;
  }
}

// Whether `a` comes first in the order of Min and Max, where -0 is less than +0.
bool precedes(double a, double b) { return a < b || (a == b && std::signbit(a)); }

// A double has more than twice the digits of any narrower float, so rounding one of these results again gives what
// rounding the exact result once would.
std::optional<double> on_reals(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Rem: return std::fmod(a, b);
    case Op::Remainder: return std::remainder(a, b);
    case Op::Min: return std::isnan(a) || precedes(a, b) ? a : b;
    case Op::Max: return std::isnan(a) || precedes(b, a) ? a : b;
    case Op::FMin: return std::isnan(b) || precedes(a, b) ? a : b;
    case Op::FMax: return std::isnan(b) || precedes(b, a) ? a : b;
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Sqrt: return std::sqrt(a);
    default: return std::nullopt;
  }
}

// That argument does not hold for a fused multiply-add, so it is folded only where the host has one.
std::optional<Bits> multiply_add(DType type, double a, double b, double c) {
  if (type == DType::F64) return encode_float(std::fma(a, b, c), type);
  if (type != DType::F32) return std::nullopt;
  return encode_float(std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c)), type);
}

std::optional<Bits> on_floats(Op op, DType type, const std::array<Bits, 3>& bits) {
  const Bits sign = ir::sign_bit(type);
  const double a = decode_float(bits[0], type);
  const double b = decode_float(bits[1], type);
  switch (op) {
    case Op::Neg: return bits[0] ^ sign;
    case Op::Abs: return bits[0] & ~sign;
    case Op::Copysign: return (bits[0] & ~sign) | (bits[1] & sign);
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Fma: return multiply_add(type, a, b, decode_float(bits[2], type));
    default: break;
  }
  const std::optional<double> result = on_reals(op, a, b);
  return result ? std::optional(encode_float(*result, type)) : std::nullopt;
}

Bits integer_to_float(Wide number, DType type) {
  auto magnitude = static_cast<Bits>(number < 0 ? -number : number);
  // On the way to a narrower float, the digits that a double lacks are kept as one sticky bit: it rounds only once.
  constexpr unsigned kDoubleDigits = 53;
  constexpr Bits kExcess = ~Bits{0} >> kDoubleDigits;
  if (type != DType::F64 && magnitude >> kDoubleDigits != 0 && (magnitude & kExcess) != 0) {
    magnitude = (magnitude & ~kExcess) | (kExcess + 1);
  }
  const auto real = static_cast<double>(magnitude);
  return encode_float(number < 0 ? -real : real, type);
}

Bits convert(Bits bits, DType from, DType to) {
  if (!is_float(from)) {
    if (to == DType::Bool) return bits != 0 ? 1 : 0;
    const Wide number = number_of(bits, from);
    return is_float(to) ? integer_to_float(number, to) : static_cast<Bits>(number);
  }
  const double real = decode_float(bits, from);
  if (to == DType::Bool) return real != 0 ? 1 : 0;
  if (is_float(to)) return encode_float(real, to);
  if (std::isnan(real)) return 0;
  constexpr double kPastAnyInteger = 0x1p65;
  const Interval all = Interval::of(to);
  return static_cast<Bits>(
      std::clamp(static_cast<Wide>(std::clamp(real, -kPastAnyInteger, kPastAnyInteger)), all.low, all.high));
}

}  // namespace

std::optional<Bits> evaluate(Op op, DType result, DType operand, const std::array<Bits, 3>& bits) {
  if (op == Op::Select) return bits[0] != 0 ? bits[1] : bits[2];
  if (op == Op::Bitcast) return bits[0];
  if (op == Op::Cast) return convert(bits[0], operand, result) & ir::mask_of(result);
  if (!ir::is_pure(op)) return std::nullopt;
  const auto value = is_float(operand) ? on_floats(op, operand, bits) : on_integers(op, operand, bits[0], bits[1]);
  return value ? std::optional(*value & ir::mask_of(result)) : std::nullopt;
}

}  // namespace cubelet::passes
