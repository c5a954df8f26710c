// The names of types, and conversion between double and the narrower floats on the host.
#include "ir/types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace cubelet {

std::string_view name_of(DType dtype) {
  constexpr std::array<std::string_view, 18> kNames{"none", "bool", "i8",   "i16", "i32",  "i64", "u8",  "u16", "u32",
                                                    "u64",  "e4m3", "e5m2", "f16", "bf16", "f32", "f64", "c64", "c128"};
  const auto row = static_cast<std::size_t>(dtype);
  return row < kNames.size() ? kNames[row] : "an unknown type";
}

namespace detail {

std::uint64_t encode_float(double value, DType dtype) {
  if (dtype == DType::F64) return std::bit_cast<std::uint64_t>(value);
  const ir::FloatFormat format = ir::format_of(dtype);
  const std::uint64_t sign = std::signbit(value) ? ir::sign_bit(dtype) : 0;
  if (std::isnan(value)) {
    const std::uint64_t quiet = std::uint64_t{1} << (format.mantissa_bits - 1);
    return sign | (size_of(dtype) == 1 ? ir::sign_bit(dtype) - 1 : ir::infinity_bits(dtype) | quiet);
  }
  if (std::isinf(value)) return sign | (dtype == DType::E4M3 ? ir::largest_bits(dtype) : ir::infinity_bits(dtype));
  if (value == 0) return sign;

  // The rounded mantissa has its hidden one, so adding it also carries into the exponent when it rounds up.
  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  const double mantissa = std::nearbyint(std::ldexp(std::abs(value), format.mantissa_bits - exponent));
  const std::uint64_t bits = (static_cast<std::uint64_t>(exponent + format.bias() - 1) << format.mantissa_bits) +
                             static_cast<std::uint64_t>(mantissa);
  return sign | std::min(bits, size_of(dtype) == 1 ? ir::largest_bits(dtype) : ir::infinity_bits(dtype));
}

double decode_float(std::uint64_t bits, DType dtype) {
  if (dtype == DType::F64) return std::bit_cast<double>(bits);
  const ir::FloatFormat format = ir::format_of(dtype);
  const double sign = (bits & ir::sign_bit(dtype)) != 0 ? -1 : 1;
  const std::uint64_t magnitude = bits & (ir::sign_bit(dtype) - 1);
  if (magnitude > ir::largest_bits(dtype)) {
    using Limits = std::numeric_limits<double>;
    return std::copysign(magnitude == ir::infinity_bits(dtype) ? Limits::infinity() : Limits::quiet_NaN(), sign);
  }
  const std::uint64_t hidden = std::uint64_t{1} << format.mantissa_bits;
  const int field = static_cast<int>(magnitude >> format.mantissa_bits);
  const std::uint64_t mantissa = (magnitude & (hidden - 1)) | (field == 0 ? 0 : hidden);
  return sign * std::ldexp(static_cast<double>(mantissa), std::max(field, 1) - format.bias() - format.mantissa_bits);
}

}  // namespace detail
}  // namespace cubelet
