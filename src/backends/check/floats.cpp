// Packs and unpacks floats.
#include "backends/check/floats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ir/types.hpp"

namespace cubelet::check {
namespace {

/// A number as `significand * 2^exponent`.
struct Scaled {
  std::uint64_t significand;
  int exponent;
};

/// The exponent of the smallest subnormal.
int least_exponent(ir::FloatFormat format) { return 1 - format.bias() - format.mantissa_bits; }

/// Of a finite float without its sign.
Scaled unpack(std::uint64_t magnitude, DType type) {
  const ir::FloatFormat format = ir::format_of(type);
  const std::uint64_t doublings = std::max<std::uint64_t>(magnitude >> format.mantissa_bits, 1) - 1;
  return {magnitude - (doublings << format.mantissa_bits), least_exponent(format) + static_cast<int>(doublings)};
}

/// `value / 2^shift`, ties to even.
std::uint64_t shift_and_round(std::uint64_t value, int shift) {
  if (shift <= 0) return value << -shift;
  if (shift >= 64) return 0;  // Only a double is this small, and its 53 bits are under half of the last place.
  const std::uint64_t kept = value >> shift;
  const std::uint64_t dropped = value - (kept << shift);
  const std::uint64_t half = std::uint64_t{1} << (shift - 1);
  return kept + (dropped > half || (dropped == half && kept % 2 == 1) ? 1 : 0);
}

std::uint64_t pack(Scaled number, DType type) {
  if (number.significand == 0) return 0;
  const ir::FloatFormat format = ir::format_of(type);
  const int leading = number.exponent + 63 - std::countl_zero(number.significand);
  const int last_place = std::max(leading - format.mantissa_bits, least_exponent(format));
  const auto doublings = static_cast<std::uint64_t>(last_place - least_exponent(format));
  const std::uint64_t bits =
      (doublings << format.mantissa_bits) + shift_and_round(number.significand, last_place - number.exponent);
  if (bits <= ir::largest_bits(type)) return bits;
  return size_of(type) == 1 ? ir::largest_bits(type) : ir::infinity_bits(type);
}

}  // namespace

double float_value(std::uint64_t bits, DType type) {
  if (type == DType::F64) return std::bit_cast<double>(bits);
  if (type == DType::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const std::uint64_t magnitude = bits & ~ir::sign_bit(type);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (magnitude <= ir::largest_bits(type)) {
    const Scaled number = unpack(magnitude, type);
    const auto scale = std::bit_cast<double>(static_cast<std::uint64_t>(number.exponent + 1023) << 52);
    value = static_cast<double>(number.significand) * scale;
  } else if (magnitude == ir::infinity_bits(type)) {
    value = std::numeric_limits<double>::infinity();
  }
  return magnitude == bits ? value : -value;
}

std::uint64_t nearest_float(double value, DType type) {
  if (type == DType::F64) return std::bit_cast<std::uint64_t>(value);
  if (type == DType::F32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  const std::uint64_t sign = std::signbit(value) ? ir::sign_bit(type) : 0;
  if (std::isnan(value)) return sign | (ir::sign_bit(type) - 1);
  if (std::isinf(value)) return sign | (type == DType::E4M3 ? ir::largest_bits(type) : ir::infinity_bits(type));
  return sign | pack(unpack(std::bit_cast<std::uint64_t>(std::abs(value)), DType::F64), type);
}

std::uint64_t nearest_float_to_integer(std::uint64_t magnitude, DType type) { return pack({magnitude, 0}, type); }

}  // namespace cubelet::check
