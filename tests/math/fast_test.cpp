// Fast math stays within its documented error on ordinary numbers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "math/support/accuracy.hpp"

namespace cubelet::test {
namespace {

constexpr std::array kCheaper{"divide", "sqrt", "rsqrt", "hypot", "min", "max", "exp", "exp2", "exp10",
                              "pow",    "log",  "log2",  "log10", "sin", "cos", "tan", "tanh", "erf"};

/// Multiples of 2^-10 up to 8 in magnitude, other than zero.
Bits ordinary_numbers(DType dtype, unsigned seed) {
  std::mt19937 random(seed);
  Bits numbers(5000);
  for (std::uint64_t& number : numbers) {
    const double magnitude = std::ldexp(1 + random() % 8192, -10);
    number = encode(random() % 2 == 0 ? magnitude : -magnitude, dtype);
  }
  return numbers;
}

/// By how much the error of the result may exceed the bound: tan and pow magnify that of a step on the way.
double magnification(const Function& function, double exact) {
  if (function.name == "tan") return std::max(1.0, std::abs(exact));
  return function.name == "pow" ? std::max(1.0, std::abs(std::log(std::abs(exact)))) : 1;
}

class FastMath : public testing::TestWithParam<DType> {};

TEST_P(FastMath, StaysNear) {
  const DType dtype = GetParam();
  if (!has(dtype)) GTEST_SKIP() << "the device has no " << name_of(dtype);
  std::vector<Function> some;
  std::copy_if(functions().begin(), functions().end(), std::back_inserter(some), [](const Function& function) {
    return std::count(kCheaper.begin(), kCheaper.end(), function.name) > 0;
  });
  const Bits a = ordinary_numbers(dtype, 1);
  const Bits b = ordinary_numbers(dtype, 2);
  const std::vector<Bits> results = Evaluator(dtype, expressions_of(some), {.fast_math = true})(a, b);

  const double bound = dtype == DType::F32 ? 1e-5 : 1e-12;
  for (std::size_t row = 0; row < some.size(); ++row) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double exact = some[row].exact.narrow(decode(a[i], dtype), decode(b[i], dtype));
      if (!std::isfinite(exact)) continue;
      ASSERT_NEAR(decode(results[row][i], dtype), exact,
                  bound * magnification(some[row], exact) * std::max(1.0, std::abs(exact)))
          << some[row].name << " of " << decode(a[i], dtype) << " and " << decode(b[i], dtype);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(In, FastMath, testing::Values(DType::F32, DType::F64), type_name);

TEST(FastPow, KnowsZeroAndNegativeBases) {
  const auto power = [](const Scalar& a, const Scalar& b) { return std::vector<Scalar>{pow(a, b)}; };
  const auto bits = [](double value) { return encode(value, DType::F32); };
  const Bits results = Evaluator(DType::F32, power, {.fast_math = true})({bits(0), bits(0), bits(-2), bits(-2)},
                                                                         {bits(0), bits(0.1), bits(2), bits(3)})[0];
  EXPECT_EQ(decode(results[0], DType::F32), 1);
  EXPECT_EQ(decode(results[1], DType::F32), 0);
  EXPECT_NEAR(decode(results[2], DType::F32), 4, 1e-4);
  EXPECT_NEAR(decode(results[3], DType::F32), -8, 1e-4);
}

}  // namespace
}  // namespace cubelet::test
