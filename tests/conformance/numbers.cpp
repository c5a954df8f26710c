// The host's model of every real type.
#include "conformance/numbers.hpp"

#include <algorithm>
#include <cmath>

namespace cubelet::test {
namespace {

int fraction_bits(DType dtype) {
  switch (dtype) {
    case DType::E5M2: return 2;
    case DType::E4M3: return 3;
    case DType::BF16: return 7;
    case DType::F16: return 10;
    case DType::F32: return 23;
    default: return 52;
  }
}

int bias(DType dtype) { return (1 << (width_of(dtype) - fraction_bits(dtype) - 2)) - 1; }
Real power_of_two(int exponent) { return std::ldexp(Real{1}, exponent); }
Real least_normal(DType dtype) { return power_of_two(1 - bias(dtype)); }
std::uint64_t sign_bit(DType dtype) { return std::uint64_t{1} << (width_of(dtype) - 1); }
std::uint64_t infinity_bits(DType dtype) { return sign_bit(dtype) - (std::uint64_t{1} << fraction_bits(dtype)); }

Real magnitude_of(std::uint64_t bits, DType dtype) {
  if (bits == sign_bit(dtype) - 1) return kNaN;
  if (dtype != DType::E4M3 && bits >= infinity_bits(dtype)) return bits == infinity_bits(dtype) ? kInfinity : kNaN;
  const std::uint64_t one = std::uint64_t{1} << fraction_bits(dtype);
  const auto exponent = static_cast<int>(bits / one);
  const auto significand = static_cast<Real>(bits % one + (exponent == 0 ? 0 : one));
  return std::ldexp(significand, std::max(exponent, 1) - bias(dtype) - fraction_bits(dtype));
}

std::uint64_t magnitude_bits(Real magnitude, DType dtype) {
  if (std::isnan(magnitude)) return sign_bit(dtype) - 1;
  if (std::isinf(magnitude)) return infinity_bits(dtype);
  const std::uint64_t binades = std::ilogb(std::max(magnitude, least_normal(dtype))) + bias(dtype) - 1;
  return (binades << fraction_bits(dtype)) + static_cast<std::uint64_t>(magnitude / spacing(magnitude, dtype));
}

Reals integer_edges(DType dtype) {
  const int width = width_of(dtype);
  const Wide top = Wide{1} << (width - 1);
  const Wide middle = Wide{1} << (width / 2);
  Reals values;
  for (const Wide value : std::initializer_list<Wide>{0, 1, 2, 7, -1, -2, -7, width - 1, width, width + 1, middle,
                                                      middle - 1, top, top + 1, top - 1, 0x5A3C96E17B2D48F3}) {
    values.push_back(wrap(value, dtype));
  }
  return values;
}

Reals float_edges(DType dtype) {
  const Real step = spacing(1, dtype);
  Reals values{0,    -0.0L,           1,        -1,        0.5,        -0.5, 1.5, 2.5, -3.5, 3,
               0.1L, 0.5L - step / 4, 1 + step, kInfinity, -kInfinity, kNaN};
  values.insert(values.end(), {1 / step + 1, 1 / step - 0.5L, highest(dtype), lowest(dtype), least_normal(dtype),
                               spacing(0, dtype), spacing(0, dtype) - least_normal(dtype), step / 2});
  for (Real& value : values) value = round_to(value, dtype);
  return values;
}

}  // namespace

std::vector<DType> integer_types() {
  return {DType::I8, DType::I16, DType::I32, DType::I64, DType::U8, DType::U16, DType::U32, DType::U64};
}

std::vector<DType> float_types() { return {DType::F16, DType::BF16, DType::F32, DType::F64}; }

std::vector<DType> arithmetic_types() {
  std::vector<DType> types = integer_types();
  for (const DType dtype : float_types()) types.push_back(dtype);
  return types;
}

std::vector<DType> real_types() {
  std::vector<DType> types = arithmetic_types();
  for (const DType dtype : {DType::Bool, DType::E4M3, DType::E5M2}) types.push_back(dtype);
  return types;
}

int width_of(DType dtype) { return 8 * static_cast<int>(size_of(dtype)); }

DType unsigned_of_size(std::size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::U8 : DType::U16;
  return bytes == 4 ? DType::U32 : DType::U64;
}

Real lowest(DType dtype) {
  if (is_float(dtype)) return -highest(dtype);
  return is_signed_integer(dtype) ? -highest(dtype) - 1 : 0;
}

Real highest(DType dtype) {
  if (dtype == DType::Bool) return 1;
  if (dtype == DType::E4M3) return 448;
  if (is_float(dtype)) return magnitude_of(infinity_bits(dtype) - 1, dtype);
  return power_of_two(width_of(dtype) - (is_signed_integer(dtype) ? 1 : 0)) - 1;
}

Real spacing(Real value, DType dtype) {
  return power_of_two(std::ilogb(std::max(std::abs(value), least_normal(dtype))) - fraction_bits(dtype));
}

bool is_subnormal(Real value, DType dtype) {
  return is_float(dtype) && value != 0 && std::abs(value) < least_normal(dtype);
}

Real wrap(Wide value, DType dtype) {
  const Wide modulus = Wide{1} << width_of(dtype);
  const Wide low = value & (modulus - 1);
  return static_cast<Real>(is_signed_integer(dtype) && low >= modulus / 2 ? low - modulus : low);
}

Real round_to(Real value, DType dtype) {
  if (std::isnan(value) || (std::isinf(value) && dtype != DType::E4M3)) return value;
  if (std::isfinite(value)) value = std::nearbyint(value / spacing(value, dtype)) * spacing(value, dtype);
  if (std::abs(value) <= highest(dtype)) return value;
  return std::copysign(size_of(dtype) == 1 ? highest(dtype) : kInfinity, value);
}

Real convert(Real value, DType from, DType to) {
  if (from == to) return value;
  if (to == DType::Bool) return value != 0 ? 1 : 0;
  if (is_float(to)) return round_to(value, to);
  if (is_float(from)) value = std::isnan(value) ? 0 : std::clamp(std::trunc(value), lowest(to), highest(to));
  return wrap(static_cast<Wide>(value), to);
}

std::uint64_t bits_of(Real value, DType dtype) {
  if (is_float(dtype)) return magnitude_bits(std::abs(value), dtype) | (std::signbit(value) ? sign_bit(dtype) : 0);
  return static_cast<std::uint64_t>(wrap(static_cast<Wide>(value), unsigned_of_size(size_of(dtype))));
}

Real value_of(std::uint64_t bits, DType dtype) {
  if (!is_float(dtype)) return wrap(bits, dtype);
  const Real magnitude = magnitude_of(bits & (sign_bit(dtype) - 1), dtype);
  return (bits & sign_bit(dtype)) != 0 ? -magnitude : magnitude;
}

Reals edge_values(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  return is_float(dtype) ? float_edges(dtype) : integer_edges(dtype);
}

}  // namespace cubelet::test
