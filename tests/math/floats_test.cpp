// Classification, exponents and neighbours agree with <cmath>, and 16-bit arithmetic rounds once.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/types.hpp"
#include "math/support/accuracy.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using Traced = const Scalar&;
using Limits = std::numeric_limits<std::int32_t>;

I32 exponent_from(Traced b) { return cast<std::int32_t>(b); }

template <class Real>
int exponent_from(Real b) {
  return std::isnan(b) ? 0 : static_cast<int>(std::clamp<Real>(b, Limits::min(), Limits::max()));
}

std::vector<Function> exact_functions() {
  return {
      {"add", "", 0.5, 2, [](Traced a, Traced b) { return a + b; }, [](auto a, auto b) { return a + b; }},
      {"multiply", "", 0.5, 2, [](Traced a, Traced b) { return a * -b; }, [](auto a, auto b) { return a * -b; }},
      {"fabs", "", 0, 1, [](Traced a, Traced) { return fabs(a); }, [](auto a, auto) { return std::fabs(a); }},
      {"rint", "", 0, 1, [](Traced a, Traced) { return rint(a); }, [](auto a, auto) { return std::rint(a); }},
      {"logb", "", 0, 1, [](Traced a, Traced) { return logb(a); }, [](auto a, auto) { return std::logb(a); }},
      {"fdim", "", 0.5, 2, [](Traced a, Traced b) { return fdim(a, b); },
       [](auto a, auto b) { return std::fdim(a, b); }},
      {"ldexp", "", 0.5, 2, [](Traced a, Traced b) { return ldexp(a, exponent_from(b)); },
       [](auto a, auto b) { return std::ldexp(a, exponent_from(b)); }},
      {"frexp", "", 0, 1,
       [](Traced a, Traced) {
         I32 exponent;
         return frexp(a, &exponent);
       },
       [](auto a, auto) {
         int exponent = 0;
         return std::frexp(a, &exponent);
       }},
      {"modf", "", 0, 1,
       [](Traced a, Traced) {
         Scalar whole;
         return modf(a, &whole);
       },
       [](auto a, auto) { return std::modf(a, &a); }},
  };
}

std::vector<Scalar> facts(Traced a, Traced b) {
  I32 exponent;
  frexp(a, &exponent);
  return {isnan(a), isinf(a), isfinite(a), isnormal(a), signbit(a), a < b, a <= b, a == b, a != b, ilogb(a), exponent};
}

std::vector<std::int32_t> host_facts(double a, double b, DType dtype) {
  const bool ordinary = std::isfinite(a) && a != 0;
  const std::vector<bool> truths{std::isnan(a),   std::isinf(a), std::isfinite(a), ordinary && !is_subnormal(a, dtype),
                                 std::signbit(a), a < b,         a <= b,           a == b,
                                 a != b};
  std::vector<std::int32_t> all(truths.begin(), truths.end());
  const int special = std::isinf(a) ? Limits::max() : Limits::min();
  all.insert(all.end(), {ordinary ? std::ilogb(a) : special, ordinary ? std::ilogb(a) + 1 : 0});
  return all;
}

class Floats : public testing::TestWithParam<DType> {
 protected:
  void SetUp() override {
    if (!has(dtype_)) GTEST_SKIP() << "the device has no " << name_of(dtype_);
  }

  /// Calls `check` with the number and the values of each pair of operands that the device does not flush.
  template <class Check>
  void for_each_pair(Check check) const {
    for (std::size_t i = 0; i < operands_.a.size() && !HasFailure(); ++i) {
      const double a = decode(operands_.a[i], dtype_);
      const double b = decode(operands_.b[i], dtype_);
      if (!flushes_subnormals(dtype_) || !(is_subnormal(a, dtype_) || is_subnormal(b, dtype_))) check(i, a, b);
    }
  }

  [[nodiscard]] std::vector<Bits> evaluate(Expressions expressions) const {
    return Evaluator(dtype_, std::move(expressions))(operands_.a, operands_.b);
  }

  DType dtype_ = GetParam();
  Operands operands_ = float_operands(dtype_, 10'000);
};

TEST_P(Floats, AreScaledAndTakenApartExactly) {
  const std::vector<Function> some = exact_functions();
  expect_within_bounds(some, dtype_, operands_, evaluate(expressions_of(some)));
}

TEST_P(Floats, AreClassifiedAndCompared) {
  const std::vector<Bits> results = evaluate(facts);
  for_each_pair([&](std::size_t i, double a, double b) {
    std::vector<std::int32_t> got;
    got.reserve(results.size());
    for (const Bits& row : results) got.push_back(static_cast<std::int32_t>(row[i]));
    EXPECT_EQ(got, host_facts(a, b, dtype_)) << a << " and " << b;
  });
}

TEST_P(Floats, StepToTheirNeighbour) {
  const Bits results = evaluate([](Traced a, Traced b) { return std::vector<Scalar>{nextafter(a, b)}; })[0];
  // Numbered in their order, neighbours differ by one.
  const auto rank = [&](std::uint64_t bits) {
    const auto magnitude = static_cast<std::int64_t>(bits & (ir::sign_bit(dtype_) - 1));
    return (bits & ir::sign_bit(dtype_)) != 0 ? -magnitude : magnitude;
  };
  for_each_pair([&](std::size_t i, double a, double b) {
    if (std::isnan(a) || std::isnan(b)) {
      EXPECT_TRUE(std::isnan(decode(results[i], dtype_)));
    } else if (a == b) {
      EXPECT_EQ(results[i], operands_.b[i]);
    } else {
      EXPECT_EQ(rank(results[i]), rank(operands_.a[i]) + (a < b ? 1 : -1)) << a << " toward " << b;
    }
  });
}

TEST_P(Floats, AreInterpolatedWithExactEnds) {
  const std::vector<Bits> results = evaluate([](Traced a, Traced b) {
    return std::vector<Scalar>{lerp(a, b, 0), lerp(a, b, 1), lerp(a, b, 0.75), lerp(a, a, 0.3)};
  });
  for_each_pair([&](std::size_t i, double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b)) return;
    EXPECT_EQ(decode(results[0][i], dtype_), a);
    EXPECT_EQ(decode(results[1][i], dtype_), b);
    EXPECT_EQ(decode(results[3][i], dtype_), a);
    const double tolerance = std::ldexp(std::max(std::abs(a), std::abs(b)), 1 - ir::format_of(dtype_).mantissa_bits);
    const double least_normal = std::ldexp(1.0, 1 - ir::format_of(dtype_).bias());
    EXPECT_NEAR(decode(results[2][i], dtype_), 0.25 * a + 0.75 * b, tolerance + 2 * least_normal);
  });
}

INSTANTIATE_TEST_SUITE_P(Of, Floats, testing::Values(DType::F16, DType::BF16, DType::F32, DType::F64), type_name);

// Each product is a tie of the 16-bit type, which an addend far below the last place of an f32 has to break.
TEST(NarrowFloats, FmaRoundsOnce) {
  for (const DType dtype : {DType::F16, DType::BF16}) {
    const double step = std::ldexp(1.0, -ir::format_of(dtype).mantissa_bits);
    const double tiny = std::ldexp(1.0, -14);
    constexpr double kScale = 0x1p14;
    const Evaluator fused(dtype, [](Traced a, Traced b) { return std::vector<Scalar>{fma(a, 1.5 * kScale, b)}; });
    const std::uint64_t above_one = encode(1 + step, dtype);
    const Bits got = fused({above_one, above_one, above_one}, {encode(-tiny, dtype), 0, encode(tiny, dtype)})[0];
    const std::uint64_t lower = encode((1.5 + step) * kScale, dtype);
    EXPECT_EQ(got, (Bits{lower, lower + 1, lower + 1})) << name_of(dtype);
  }
}

TEST(Classification, CoversEveryCodeOfTheSmallestFloatsUnderFastMath) {
  for (const DType dtype : {DType::E4M3, DType::E5M2}) {
    const Bits codes = all_codes(dtype);
    const auto classes = [](Traced a, Traced) { return std::vector<Scalar>{isnan(a), isinf(a), isfinite(a)}; };
    const std::vector<Bits> results = Evaluator(dtype, classes, {.fast_math = true})(codes, codes);
    for (const std::uint64_t code : codes) {
      const double value = decode(code, dtype);
      EXPECT_EQ(results[0][code] != 0, std::isnan(value)) << code;
      EXPECT_EQ(results[1][code] != 0, std::isinf(value)) << code;
      EXPECT_EQ(results[2][code] != 0, std::isfinite(value)) << code;
    }
  }
}

TEST(Classification, TakesIntegers) {
  const auto classes = [](Traced a, Traced) {
    return std::vector<Scalar>{isnan(a), isfinite(a), isnormal(a), signbit(a)};
  };
  const Bits numbers{0, 5, 0xFFFFFFFF};
  EXPECT_EQ(Evaluator(DType::I32, classes)(numbers, numbers),
            (std::vector<Bits>{{0, 0, 0}, {1, 1, 1}, {0, 1, 1}, {0, 0, 1}}));
}

TEST(FloatFunctions, WorkOnEachLaneOfAVector) {
  const Kernel kernel("lanes", [](const In<Vector<float>>& x, const Out<Vector<float>>& y) {
    Value<Vector<std::int32_t>> exponent;
    const Value<Vector<float>> fraction = frexp(x[0], &exponent);
    y[0] = select(isnan(x[0]), 7, ldexp(ldexp(fraction, exponent), 1));
  });
  const std::vector<float> numbers{3, std::numeric_limits<float>::quiet_NaN(), -0.1F, 1e30F};
  const Buffer<float> y = device().zeros<float>(4);
  device().launch(kernel, Grid::cover(1), device().upload(numbers).vectorized(4), y.vectorized(4));
  EXPECT_EQ(y.download(), (std::vector<float>{6, 7, -0.2F, 2e30F}));
}

TEST(FloatFunctions, NameATypeThatTheyDoNotTake) {
  const auto scaled = [](Traced a, Traced) { return std::vector<Scalar>{ldexp(a, 1)}; };
  const std::string where = line(-1);
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {where, "ldexp does not work on i32"},
                     [&] { const Evaluator unused(DType::I32, scaled); }));
}

}  // namespace
}  // namespace cubelet::test
