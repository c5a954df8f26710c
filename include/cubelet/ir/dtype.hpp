// Element types: their run-time names, and the host types that stand for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cubelet {

/// An element type as a value.
enum class DType : std::uint8_t {
  None,  ///< No number: a struct, or an operation without a result.
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  E4M3,  ///< An 8-bit float with no infinity, for storage and conversion only.
  E5M2,  ///< An 8-bit float, for storage and conversion only.
  F16,
  BF16,
  F32,
  F64,
  C64,   ///< Laid out as `std::complex<float>`.
  C128,  ///< Laid out as `std::complex<double>`.
};

/// Whether `dtype` is a signed integer.
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::I8 && dtype <= DType::I64; }
/// Whether `dtype` is an unsigned integer, which `Bool` is not.
constexpr bool is_unsigned_integer(DType dtype) { return dtype >= DType::U8 && dtype <= DType::U64; }
/// Whether `dtype` is an integer of either kind.
constexpr bool is_integer(DType dtype) { return is_signed_integer(dtype) || is_unsigned_integer(dtype); }
/// Whether `dtype` is a real floating-point type, of any width.
constexpr bool is_float(DType dtype) { return dtype >= DType::E4M3 && dtype <= DType::F64; }
/// Whether `dtype` is complex.
constexpr bool is_complex(DType dtype) { return dtype == DType::C64 || dtype == DType::C128; }

/// The bytes that one element takes in memory.
constexpr std::size_t size_of(DType dtype) {
  switch (dtype) {
    case DType::None: return 0;
    case DType::Bool:
    case DType::I8:
    case DType::U8:
    case DType::E4M3:
    case DType::E5M2: return 1;
    case DType::I16:
    case DType::U16:
    case DType::F16:
    case DType::BF16: return 2;
    case DType::I32:
    case DType::U32:
    case DType::F32: return 4;
    case DType::I64:
    case DType::U64:
    case DType::F64:
    case DType::C64: return 8;
    case DType::C128: return 16;
  }
  return 0;
}

/// The type's name in lower case, such as "f32".
std::string_view name_of(DType dtype);

namespace detail {

/// The bits of the `dtype` float nearest to `value`, ties to even. 8-bit floats saturate.
std::uint64_t encode_float(double value, DType dtype);
/// The exact value of a `dtype` float.
double decode_float(std::uint64_t bits, DType dtype);

/// A float on the host that C++20 has no type for. It stores and converts; arithmetic goes through `float`.
template <DType Type, class Bits>
class NarrowFloat {
 public:
  constexpr NarrowFloat() = default;
  NarrowFloat(double value) : bits_(static_cast<Bits>(encode_float(value, Type))) {}
  operator float() const { return static_cast<float>(decode_float(bits_, Type)); }

  /// The number with this representation.
  static constexpr NarrowFloat from_bits(Bits bits) {
    NarrowFloat result;
    result.bits_ = bits;
    return result;
  }
  /// The representation.
  [[nodiscard]] constexpr Bits bits() const { return bits_; }

 private:
  Bits bits_ = 0;
};

}  // namespace detail

/// IEEE binary16 on the host.
using Float16 = detail::NarrowFloat<DType::F16, std::uint16_t>;
/// The upper half of an IEEE binary32 on the host.
using BFloat16 = detail::NarrowFloat<DType::BF16, std::uint16_t>;
/// An 8-bit float with 4 exponent bits on the host.
using Float8E4M3 = detail::NarrowFloat<DType::E4M3, std::uint8_t>;
/// An 8-bit float with 5 exponent bits on the host.
using Float8E5M2 = detail::NarrowFloat<DType::E5M2, std::uint8_t>;

}  // namespace cubelet
