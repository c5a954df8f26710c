// The bit counts, mul_hi and saturation on every integer type, against 128-bit arithmetic on the host.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "ir/types.hpp"
#include "lang/math/functions.hpp"
#include "math/support/harness.hpp"

namespace cubelet::test {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

constexpr std::array kIntegerNames{"popcount", "leading_zeros",  "trailing_zeros", "reverse_bits",
                                   "mul_hi",   "saturating_add", "saturating_sub"};

/// Each operation as the device has it, and then each as it is expanded for a device that does not.
std::vector<Scalar> traced(const Scalar& a, const Scalar& b) {
  using detail::Op;
  std::vector<Scalar> results{popcount(a),  leading_zeros(a),     trailing_zeros(a),   reverse_bits(a),
                              mul_hi(a, b), saturating_add(a, b), saturating_sub(a, b)};
  for (const Op op :
       {Op::Popcount, Op::LeadingZeros, Op::TrailingZeros, Op::ReverseBits, Op::MulHi, Op::AddSat, Op::SubSat}) {
    results.push_back(lang::soft_integer(op, a, b));
  }
  return results;
}

std::array<Wide, kIntegerNames.size()> expected(std::uint64_t a, std::uint64_t b, DType dtype) {
  const int width = static_cast<int>(ir::bits_of(dtype));
  const auto number = [&](std::uint64_t bits) {
    return is_signed_integer(dtype) ? Wide{ir::sign_extend(bits, dtype)} : Wide{bits};
  };
  const auto saturated = [&](Wide value) {
    return std::clamp(value, is_signed_integer(dtype) ? number(ir::sign_bit(dtype)) : 0,
                      number(ir::largest_bits(dtype)));
  };
  std::uint64_t reversed = 0;
  for (int place = 0; place < width; ++place) reversed = (reversed << 1U) | ((a >> place) & 1U);
  const UnsignedWide product = static_cast<UnsignedWide>(number(a)) * static_cast<UnsignedWide>(number(b));
  return {std::popcount(a),
          std::countl_zero(a) - (64 - width),
          std::min(std::countr_zero(a), width),
          reversed,
          static_cast<Wide>(product >> width),
          saturated(number(a) + number(b)),
          saturated(number(a) - number(b))};
}

class Integers : public testing::TestWithParam<DType> {};

TEST_P(Integers, AgreeWithWiderArithmetic) {
  const DType dtype = GetParam();
  if (!has(dtype)) GTEST_SKIP() << "the device has no " << name_of(dtype);
  const auto [a, b] = integer_operands(dtype, 10'000);
  const std::vector<Bits> results = Evaluator(dtype, traced)(a, b);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto wanted = expected(a[i], b[i], dtype);
    for (std::size_t row = 0; row < results.size(); ++row) {
      ASSERT_EQ(results[row][i], static_cast<std::uint64_t>(wanted[row % kIntegerNames.size()]) & ir::mask_of(dtype))
          << fmt::format("{} of {:#x} and {:#x}", kIntegerNames[row % kIntegerNames.size()], a[i], b[i]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Integers,
                         testing::Values(DType::I8, DType::I16, DType::I32, DType::I64, DType::U8, DType::U16,
                                         DType::U32, DType::U64),
                         type_name);

}  // namespace
}  // namespace cubelet::test
