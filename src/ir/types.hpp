// Facts about the representation of scalar types.
#pragma once

#include <cubelet/ir/dtype.hpp>

#include <cstdint>

namespace cubelet::ir {

/// The bits in a value: 1 for bool.
constexpr unsigned bits_of(DType dtype) { return dtype == DType::Bool ? 1 : 8 * static_cast<unsigned>(size_of(dtype)); }

/// A one for each bit in a value.
constexpr std::uint64_t mask_of(DType dtype) {
  return bits_of(dtype) >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bits_of(dtype)) - 1;
}

/// The highest bit of a value.
constexpr std::uint64_t sign_bit(DType dtype) { return (mask_of(dtype) >> 1U) + 1; }

/// The bits of a value read as a two's complement number.
constexpr std::int64_t sign_extend(std::uint64_t bits, DType dtype) {
  return static_cast<std::int64_t>(((bits & mask_of(dtype)) ^ sign_bit(dtype)) - sign_bit(dtype));
}

/// The unsigned integer of the same size.
constexpr DType as_unsigned(DType dtype) {
  const std::size_t size = size_of(dtype);
  if (size <= 2) return size == 1 ? DType::U8 : DType::U16;
  return size == 4 ? DType::U32 : DType::U64;
}

/// The signed integer of the same size.
constexpr DType as_signed(DType dtype) {
  const std::size_t size = size_of(dtype);
  if (size <= 2) return size == 1 ? DType::I8 : DType::I16;
  return size == 4 ? DType::I32 : DType::I64;
}

/// The type of a complex number's parts; any other type as it is.
constexpr DType as_real(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::C64 ? DType::F32 : DType::F64;
}

/// The layout of a float, whose remaining bit is the sign.
struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;  // Without the hidden one.

  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

constexpr FloatFormat format_of(DType dtype) {
  switch (dtype) {
    case DType::E4M3: return {4, 3};
    case DType::E5M2: return {5, 2};
    case DType::F16: return {5, 10};
    case DType::BF16: return {8, 7};
    case DType::F32: return {8, 23};
    default: return {11, 52};
  }
}

/// The bits of a float with a full exponent and no mantissa: infinity, in all but e4m3.
constexpr std::uint64_t infinity_bits(DType dtype) {
  const FloatFormat format = format_of(dtype);
  return ((std::uint64_t{1} << format.exponent_bits) - 1) << format.mantissa_bits;
}

/// The bits of a type's largest finite value.
constexpr std::uint64_t largest_bits(DType dtype) {
  if (dtype == DType::E4M3) return sign_bit(dtype) - 2;  // Only the pattern of all ones is NaN.
  if (is_float(dtype)) return infinity_bits(dtype) - 1;
  return is_signed_integer(dtype) ? sign_bit(dtype) - 1 : mask_of(dtype);
}

}  // namespace cubelet::ir
