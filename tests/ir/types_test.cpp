// The host's narrow floats, against the codes that their standards give.
#include <gtest/gtest.h>

#include <cubelet/ir/dtype.hpp>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace cubelet::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(NarrowFloats, HalfHasIeeeCodes) {
  EXPECT_EQ(Float16(1).bits(), 0x3C00);
  EXPECT_EQ(Float16(-0.0).bits(), 0x8000);
  EXPECT_EQ(Float16(65504).bits(), 0x7BFF);
  EXPECT_EQ(Float16(0x1p-24).bits(), 0x0001);
  EXPECT_EQ(Float16(0x1p-14).bits(), 0x0400);
  EXPECT_EQ(Float16(-kInfinity).bits(), 0xFC00);
  EXPECT_EQ(BFloat16(3.140625).bits(), 0x4049);
}

TEST(NarrowFloats, TiesGoToEven) {
  EXPECT_EQ(Float16(2049).bits(), Float16(2048).bits());
  EXPECT_EQ(Float16(2051).bits(), Float16(2052).bits());
  EXPECT_EQ(Float16(0x1p-25).bits(), 0);
  EXPECT_EQ(Float16(65519.99).bits(), 0x7BFF);
  EXPECT_EQ(Float16(65520).bits(), 0x7C00);
}

TEST(NarrowFloats, EightBitsSaturate) {
  EXPECT_EQ(Float8E4M3(1e9).bits(), 0x7E);
  EXPECT_EQ(Float8E4M3(-kInfinity).bits(), 0xFE);
  EXPECT_EQ(static_cast<float>(Float8E4M3::from_bits(0x7E)), 448);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float8E4M3::from_bits(0x7F))));
  EXPECT_EQ(Float8E5M2(1e9).bits(), 0x7B);
  EXPECT_EQ(Float8E5M2(kInfinity).bits(), 0x7C);
}

TEST(NarrowFloats, EveryCodeComesBack) {
  for (const DType dtype : {DType::E4M3, DType::E5M2, DType::F16, DType::BF16}) {
    for (std::uint64_t code = 0; code < 1U << 8 * size_of(dtype); ++code) {
      const double value = detail::decode_float(code, dtype);
      const std::uint64_t again = detail::encode_float(value, dtype);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(detail::decode_float(again, dtype)) : again == code) << code;
    }
  }
}

TEST(NarrowFloats, SingleAgreesWithTheHardware) {
  std::mt19937_64 random(1);
  for (int sample = 0; sample < 100'000; ++sample) {
    const double value = std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 290) - 227);
    ASSERT_EQ(detail::encode_float(value, DType::F32), std::bit_cast<std::uint32_t>(static_cast<float>(value)))
        << value;
  }
}

}  // namespace
}  // namespace cubelet::test
