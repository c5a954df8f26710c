// The rows of the table of meanings that are about numbers, and faults that such systems are known for, as literals.
#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

constexpr std::int32_t kMin = std::numeric_limits<std::int32_t>::min();
constexpr std::int32_t kMax = std::numeric_limits<std::int32_t>::max();

TEST(Meaning, IntegerOverflowWraps) {
  probe_forms([](Probe& p) {
    const I32 most = p.operand<int>(kMax);
    p.expect(most + 1, kMin);
    p.expect(most + 1 > most, false);
    p.expect(most * 2 / 2, -1);
    p.expect(-p.operand<int>(kMin) < 0, true);
    p.expect(abs(p.operand<int>(kMin)) < 0, true);
    p.expect((p.operand<std::uint8_t>(200) + 100) / 2, 22);
    p.expect(p.operand<std::int16_t>(32767) + 1 < 0, true);
    p.expect(p.operand<std::uint16_t>(65535) * p.operand<std::uint16_t>(65535) == 1, true);
  });
}

TEST(Meaning, DivisionTruncatesAndNeverTraps) {
  probe_forms([](Probe& p) {
    p.expect(p.operand<int>(-1) % 768, -1);
    p.expect(p.operand<int>(-5) % 768, -5);
    p.expect(p.operand<int>(-769) % 768, -1);
    p.expect(p.operand<int>(-7) / 2, -3);
    p.expect(p.operand<int>(-7) % 4, -3);
    for (const int dividend : {2, -2, 0}) {
      p.expect(p.operand<int>(dividend) / p.operand<int>(0), 0);
      p.expect(p.operand<int>(dividend) % p.operand<int>(0), 0);
    }
    p.expect(p.operand<int>(kMin) / p.operand<int>(-1), kMin);
    p.expect(p.operand<int>(kMin) % p.operand<int>(-1), 0);
    p.expect(floor_mod(p.operand<int>(16777219), p.operand<int>(2)), 1);
    p.expect(floor_mod(p.operand<int>(-7), p.operand<int>(3)), 2);
    p.expect(floor_div(p.operand<int>(-7), 2), -4);
  });
}

TEST(Meaning, ShiftsTakeTheirCountModuloTheWidth) {
  probe_forms([](Probe& p) {
    for (const DType dtype : {DType::I8, DType::I16, DType::I32, DType::I64}) {
      if (!has(dtype)) continue;
      p.expect(p.operand(dtype, -1) >> p.operand(dtype, 1), -1);
      p.expect(p.operand(dtype, 3) << p.operand(dtype, width_of(dtype) + 1), 6);
    }
    p.expect(p.operand<std::uint32_t>(0x80000000) >> p.operand<std::uint32_t>(63), 1);
  });
}

TEST(Meaning, BitOperationsUseTheOperandsOwnWidth) {
  probe_forms([](Probe& p) {
    p.expect(leading_zeros(p.operand<std::uint8_t>(0x2F)), 2);
    p.expect(reverse_bits(p.operand<std::uint8_t>(0xE2)), 0x47);
    p.expect(mul_hi(p.operand<std::uint32_t>(0xFFFFFFFF), p.operand<std::uint32_t>(0xFFFFFFFF)), 0xFFFFFFFE);
    p.expect(saturating_add(p.operand<int>(kMin), p.operand<int>(-1)), kMin);
    p.expect(saturating_sub(p.operand<int>(kMax), p.operand<int>(-1)), kMax);
    p.expect(saturating_sub(p.operand<std::uint32_t>(4), p.operand<std::uint32_t>(6)), 0);
  });
}

TEST(Meaning, FloatsTruncateAndSaturateToIntegers) {
  probe_forms([](Probe& p) {
    p.expect(cast<int>(p.operand<float>(-1.75)), -1);
    p.expect(cast<int>(p.operand<float>(3e9)), kMax);
    p.expect(cast<int>(p.operand<float>(-kInfinity)), kMin);
    p.expect(cast<std::uint8_t>(p.operand<float>(300)), 255);
    p.expect(cast<std::uint32_t>(p.operand<float>(-1)), 0);
    p.expect(cast<int>(p.operand<float>(kNaN)), 0);
  });
}

TEST(Meaning, TiesRoundToEven) {
  probe_forms([](Probe& p) {
    p.expect(round(p.operand<float>(2.5)), 2);
    p.expect(round(p.operand<float>(3.5)), 4);
    p.expect(round(p.operand<float>(-0.5)), -0.0);
    p.expect(cast<Float16>(p.operand<float>(2051)), 2052);
    const std::array<std::array<Real, 3>, 4> bytes{
        {{-2.1, 0xC0, 0xC0}, {1.8, 0x3E, 0x3F}, {0.4, 0x2D, 0x36}, {1.2, 0x3A, 0x3D}}};
    for (const auto& [number, e4m3, e5m2] : bytes) {
      p.expect(bit_cast<std::uint8_t>(cast<Float8E4M3>(p.operand<float>(number))), e4m3);
      p.expect(bit_cast<std::uint8_t>(cast<Float8E5M2>(p.operand<float>(number))), e5m2);
    }
  });
}

TEST(Meaning, NaNInfinitiesAndSignedZerosAreKept) {
  probe_forms([](Probe& p) {
    const F32 nan = p.operand<float>(kNaN);
    p.expect(min(nan, 1), kNaN);
    p.expect(max(1, nan), kNaN);
    p.expect(fmin(nan, 1), 1);
    p.expect(fmax(1, nan), 1);
    p.expect(!(nan < 1), true);
    p.expect(nan <= 1, false);
    p.expect(p.operand<float>(kInfinity) * 0, kNaN);
    p.expect(1 / p.operand<float>(-0.0L), -kInfinity);
    p.expect(p.operand<float>(-0.0L) + 0, 0);
    p.expect(0 - p.operand<float>(0), 0);
    if (has(DType::F64)) p.expect(min(cast<double>(p.operand<float>(-0.0L)), 0), -0.0);
  });
}

TEST(Meaning, LiteralInfinitiesAndNaNAreStored) {
  const Kernel store{"store_literals", [](Out<Any> y) {
                       y[0] = -std::numeric_limits<float>::infinity();
                       y[1] = std::numeric_limits<float>::quiet_NaN();
                       y[2] = -0.0;
                     }};
  for (const DType dtype : {DType::F32, DType::F16}) {
    const auto y = device().zeros(dtype, 3);
    device().launch(store, kOneUnit, y);
    EXPECT_TRUE(holds(y, {-kInfinity, kNaN, -0.0L}));
  }
}

TEST(Meaning, MathFunctionsKeepTheirSpecialValues) {
  probe_forms([](Probe& p) {
    p.expect(tanh(p.operand<float>(44)), 1);
    p.expect(tanh(p.operand<float>(45)), 1);
    p.expect(pow(p.operand<float>(-1), p.operand<float>(2)), 1);
    p.expect(pow(p.operand<float>(-3), p.operand<float>(3)), -27);
    p.expect(p.operand<float>(-5.5) % p.operand<float>(2), -1.5);
  });
}

TEST(Meaning, FastMathEndsWithItsScope) {
  probe_forms([](Probe& p) {
    F32 third;
    fast_math([&] { third = p.operand<float>(1) / p.operand<float>(3); });
    p.expect(third, 1.0F / 3, {.tolerance = 4});
    p.expect(p.operand<float>(kNaN) * 0, kNaN);
    p.expect(p.operand<float>(-0.0L) + 0, 0);
  });
}

}  // namespace
}  // namespace cubelet::test
