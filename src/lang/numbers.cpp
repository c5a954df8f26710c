// When a host number fits a type, and with which bits.
#include "lang/numbers.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>

#include "ir/types.hpp"

namespace cubelet::lang {
namespace {

using detail::Number;

bool is_whole_type(DType dtype) { return dtype == DType::Bool || is_integer(dtype); }

std::optional<std::uint64_t> fit_integer(const Number& number, DType dtype) {
  bool negative = is_signed_integer(number.dtype) && static_cast<std::int64_t>(number.integer) < 0;
  std::uint64_t magnitude = negative ? -number.integer : number.integer;
  if (!is_whole_type(number.dtype)) {
    if (std::trunc(number.real) != number.real || std::abs(number.real) >= 0x1p64) return std::nullopt;
    negative = number.real < 0;
    magnitude = static_cast<std::uint64_t>(std::abs(number.real));
  }
  const std::uint64_t lowest = is_signed_integer(dtype) ? ir::sign_bit(dtype) : 0;
  if (magnitude > (negative ? lowest : ir::largest_bits(dtype))) return std::nullopt;
  return (negative ? -magnitude : magnitude) & ir::mask_of(dtype);
}

std::optional<std::uint64_t> fit_float(double value, DType dtype) {
  // A launch converts its scalars each time, so the usual case takes the hardware's conversion.
  if (dtype == DType::F32 && std::abs(value) <= std::numeric_limits<float>::max()) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  const std::uint64_t bits = detail::encode_float(value, dtype);
  const double rounded = detail::decode_float(bits, dtype);
  const bool saturated = size_of(dtype) == 1 && std::abs(value) > detail::decode_float(ir::largest_bits(dtype), dtype);
  if (rounded != value && (std::isinf(rounded) || saturated)) return std::nullopt;
  return bits;
}

/// The real part, which an integer reaches with one rounding to f32 or f64.
double real_part(const Number& number, DType dtype) {
  if (!is_whole_type(number.dtype)) return number.real;
  const auto round = [&](auto integer) {
    return dtype == DType::F32 ? static_cast<double>(static_cast<float>(integer)) : static_cast<double>(integer);
  };
  return is_signed_integer(number.dtype) ? round(static_cast<std::int64_t>(number.integer)) : round(number.integer);
}

}  // namespace

std::optional<std::array<std::uint64_t, 2>> fit(const Number& number, DType dtype) {
  const DType part = ir::as_real(dtype);
  const auto real = is_whole_type(part) ? fit_integer(number, part) : fit_float(real_part(number, part), part);
  if (!real) return std::nullopt;
  if (!is_complex(dtype))
    return number.imaginary == 0 ? std::optional(std::array{*real, std::uint64_t{0}}) : std::nullopt;
  const auto imaginary = fit_float(number.imaginary, part);
  return imaginary ? std::optional(std::array{*real, *imaginary}) : std::nullopt;
}

std::string to_string(const Number& number) {
  if (is_signed_integer(number.dtype)) return std::to_string(static_cast<std::int64_t>(number.integer));
  if (is_whole_type(number.dtype)) return std::to_string(number.integer);
  if (is_complex(number.dtype)) return fmt::format("({}, {})", number.real, number.imaginary);
  return number.dtype == DType::F64 ? fmt::format("{}", number.real)
                                    : fmt::format("{}", static_cast<float>(number.real));
}

}  // namespace cubelet::lang
