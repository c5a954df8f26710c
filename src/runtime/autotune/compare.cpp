// Compares elements by their type.
#include "runtime/autotune/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace cubelet::autotune {
namespace {

std::uint64_t bits_at(const std::byte* element, DType dtype) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  return bits;
}

DType part_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::C64 ? DType::F32 : DType::F64;
}

/// A float, or a complex number.
struct Number {
  double real = 0;
  double imaginary = 0;

  Number(const std::byte* element, DType dtype) {
    const DType part = part_of(dtype);
    real = detail::decode_float(bits_at(element, part), part);
    if (is_complex(dtype)) imaginary = detail::decode_float(bits_at(element + size_of(part), part), part);
  }
  [[nodiscard]] double magnitude() const { return std::hypot(real, imaginary); }
};

bool agree(Number a, Number b, Tolerance tolerance) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  if (same(a.real, b.real) && same(a.imaginary, b.imaginary)) return true;
  const double distance = std::hypot(a.real - b.real, a.imaginary - b.imaginary);
  return std::isfinite(distance) &&
         distance <= tolerance.absolute + tolerance.relative * std::max(a.magnitude(), b.magnitude());
}

/// Room for sums in another order, or for a few roundings to a narrow type.
double relative_tolerance(DType dtype) {
  switch (part_of(dtype)) {
    case DType::F64: return 1e-10;
    case DType::F32: return 1e-4;
    case DType::F16: return 4e-3;
    case DType::BF16: return 3e-2;
    case DType::E4M3: return 0.125;
    default: return 0.25;
  }
}

/// An element that cancels to nearly 0 has the error of its neighbours, so `absolute` follows the median magnitude.
Tolerance default_tolerance(std::span<const std::byte> elements, DType dtype) {
  constexpr std::size_t kSampled = 4095;
  const std::size_t step = (elements.size() / size_of(dtype) / kSampled | 1U) * size_of(dtype);
  std::vector<double> magnitudes;
  for (std::size_t at = 0; at < elements.size(); at += step) {
    const double magnitude = Number(&elements[at], dtype).magnitude();
    if (std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  const double relative = relative_tolerance(dtype);
  if (magnitudes.empty()) return {relative, 0};
  const auto median = magnitudes.begin() + (std::ssize(magnitudes) - 1) / 2;
  std::nth_element(magnitudes.begin(), median, magnitudes.end());
  return {relative, relative * *median};
}

std::string to_string(std::span<const std::byte> element, DType dtype) {
  if (dtype == DType::None) {
    std::string digits;
    for (const std::byte byte : element) digits += fmt::format("{:02x}", static_cast<unsigned>(byte));
    return digits;
  }
  if (is_float(dtype) || is_complex(dtype)) {
    const Number number(element.data(), dtype);
    const auto text = [&](double value) {
      return part_of(dtype) == DType::F64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
    };
    return is_float(dtype) ? text(number.real) : fmt::format("({}, {})", text(number.real), text(number.imaginary));
  }
  const std::uint64_t bits = bits_at(element.data(), dtype);
  const std::size_t unused = 64 - 8 * size_of(dtype);
  return is_signed_integer(dtype) ? std::to_string(static_cast<std::int64_t>(bits << unused) >> unused)
                                  : std::to_string(bits);
}

}  // namespace

std::optional<Difference> compare(std::span<const std::byte> a, std::span<const std::byte> b, DType dtype,
                                  std::size_t element_bytes, std::optional<Tolerance> tolerance) {
  const bool rounds = is_float(dtype) || is_complex(dtype);
  if (rounds && !tolerance) tolerance = default_tolerance(a, dtype);
  Difference difference;
  for (std::size_t at = 0; at < a.size(); at += element_bytes) {
    if (std::memcmp(&a[at], &b[at], element_bytes) == 0) continue;
    if (rounds && agree({&a[at], dtype}, {&b[at], dtype}, *tolerance)) continue;
    if (difference.count++ != 0) continue;
    difference.first = at / element_bytes;
    difference.values = fmt::format("{} and {}", to_string(a.subspan(at, element_bytes), dtype),
                                    to_string(b.subspan(at, element_bytes), dtype));
  }
  if (difference.count == 0) return std::nullopt;
  return difference;
}

}  // namespace cubelet::autotune
