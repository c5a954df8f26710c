// Casts from and to every float type round once and saturate, as the host's own encoding does.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ir/types.hpp"
#include "lang/math/functions.hpp"
#include "lang/tracer.hpp"
#include "math/support/harness.hpp"

namespace cubelet::test {
namespace {

constexpr std::array kTypes{DType::I8,  DType::I16,  DType::I32,  DType::I64, DType::U8,   DType::U16, DType::U32,
                            DType::U64, DType::E4M3, DType::E5M2, DType::F16, DType::BF16, DType::F32, DType::F64};

long double number_of(std::uint64_t bits, DType dtype) {
  if (is_float(dtype)) return decode(bits, dtype);
  return is_signed_integer(dtype) ? static_cast<long double>(ir::sign_extend(bits, dtype))
                                  : static_cast<long double>(bits);
}

std::uint64_t converted(long double number, DType to) {
  if (to == DType::Bool) return number != 0 ? 1 : 0;
  if (is_float(to)) {
    // Only integers have more digits than a double, and those are rounded here, while they still have them.
    if (!std::isfinite(number) || static_cast<double>(number) == number) return encode(static_cast<double>(number), to);
    const int shift = std::ilogb(number) - ir::format_of(to).mantissa_bits;
    return encode(static_cast<double>(std::ldexp(std::nearbyint(std::ldexp(number, -shift)), shift)), to);
  }
  if (std::isnan(number)) return 0;
  const long double lowest = is_signed_integer(to) ? number_of(ir::sign_bit(to), to) : 0;
  const long double whole = std::clamp(std::trunc(number), lowest, number_of(ir::largest_bits(to), to));
  const auto magnitude = static_cast<std::uint64_t>(std::abs(whole));
  return (whole < 0 ? 0 - magnitude : magnitude) & ir::mask_of(to);
}

/// The floats on and beside each tie of the narrow types, and each limit of the integers.
void add_boundaries(DType from, Bits& numbers) {
  const auto add = [&](double value) {
    for (const std::uint64_t sign : {std::uint64_t{0}, ir::sign_bit(from)}) {
      const std::uint64_t bits = encode(value, from) | sign;
      numbers.insert(numbers.end(), {(bits - 1) & ir::mask_of(from), bits, bits + 1});
    }
  };
  for (int power = 0; power <= 65; ++power) add(std::ldexp(1.0, power));
  for (const DType narrow : {DType::E4M3, DType::E5M2, DType::F16, DType::BF16}) {
    const std::uint64_t largest = ir::largest_bits(narrow);
    for (std::uint64_t code = 0; code < largest; code += size_of(narrow) == 1 ? 1 : 37) {
      add((decode(code, narrow) + decode(code + 1, narrow)) / 2);
    }
    add(1.5 * decode(largest, narrow) - 0.5 * decode(largest - 1, narrow));
  }
}

Bits inputs(DType from) {
  constexpr std::size_t kSamples = 20'000;
  if (size_of(from) <= 2) return all_codes(from);
  if (is_integer(from)) return integer_operands(from, kSamples).a;
  Bits numbers = float_operands(from, kSamples).a;
  add_boundaries(from, numbers);
  return numbers;
}

void expect_converted(DType from, DType to, const Bits& numbers, const Bits& results) {
  const auto flushed = [](long double number, DType dtype) {
    return is_float(dtype) && flushes_subnormals(dtype) && is_subnormal(number, dtype);
  };
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const long double number = number_of(numbers[i], from);
    if (results[i] == converted(number, to) || flushed(number, from) || flushed(number, to)) continue;
    if (std::isnan(number) && is_float(to) && std::isnan(decode(results[i], to))) continue;
    FAIL() << fmt::format("{} {} as {} gives the bits {:#x}, not {:#x}", name_of(from), number, name_of(to), results[i],
                          converted(number, to));
  }
}

class Conversions : public testing::TestWithParam<DType> {};

TEST_P(Conversions, RoundOnceAndSaturate) {
  const DType from = GetParam();
  if (!has(from)) GTEST_SKIP() << "the device has no " << name_of(from);
  std::vector<DType> targets;
  if (is_float(from)) targets.push_back(DType::Bool);
  std::copy_if(kTypes.begin(), kTypes.end(), std::back_inserter(targets),
               [&](DType to) { return has(to) && to != from && (is_float(from) || is_float(to)); });
  const Evaluator convert(from, [&](const Scalar& a, const Scalar& /*b*/) {
    std::vector<Scalar> results;
    const lang::PrecisionScope exact(ir::Precision::Exact);
    // Each as the device has it, and as it is expanded for a device that does not.
    for (const DType to : targets) results.insert(results.end(), {cast(a, to), lang::soft_cast(a, to)});
    return results;
  });
  const Bits numbers = inputs(from);
  const std::vector<Bits> results = convert(numbers, numbers);
  for (std::size_t row = 0; row < targets.size(); ++row) {
    expect_converted(from, targets[row], numbers, results[2 * row]);
    if (results[2 * row + 1] != results[2 * row]) expect_converted(from, targets[row], numbers, results[2 * row + 1]);
  }
}

INSTANTIATE_TEST_SUITE_P(From, Conversions, testing::ValuesIn(kTypes), type_name);

}  // namespace
}  // namespace cubelet::test
