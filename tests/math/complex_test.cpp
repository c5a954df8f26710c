// The functions of complex numbers agree with <complex> in a higher precision, relative to the result's magnitude.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <limits>

#include "ir/types.hpp"
#include "math/support/harness.hpp"

namespace cubelet::test {
namespace {

using Exact = std::complex<long double>;

constexpr std::array kNames{"exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "pow"};
constexpr std::size_t kPow = kNames.size() - 1;
constexpr std::complex<float> kExponent(0.75F, -0.5F);
constexpr double kBound = 8;  // In units of the type's epsilon.

template <class Number>
std::array<Number, kNames.size()> functions_of(const Number& z, const Number& exponent) {
  return {exp(z), log(z), sqrt(z), sin(z), cos(z), tan(z), sinh(z), cosh(z), tanh(z), pow(z, exponent)};
}

std::vector<Scalar> parts_of_functions(const Scalar& a, const Scalar& b) {
  const Scalar z = make_complex(a, b);
  std::vector<Scalar> parts;
  for (const Scalar& value : functions_of(z, cast(kExponent, z.dtype()))) {
    parts.insert(parts.end(), {real(value), imag(value)});
  }
  return parts;
}

class Complex : public testing::TestWithParam<DType> {};

TEST_P(Complex, FunctionsStayWithinTheirBound) {
  const DType dtype = GetParam();
  if (!has(dtype)) GTEST_SKIP() << "the device has no " << name_of(dtype);
  const auto [a, b] = float_operands(dtype, 5000);
  const std::vector<Bits> results = Evaluator(dtype, parts_of_functions)(a, b);
  const long double epsilon = std::ldexp(1.0L, -ir::format_of(dtype).mantissa_bits);
  const long double least_normal = std::ldexp(1.0L, 1 - ir::format_of(dtype).bias());

  for (std::size_t i = 0; i < a.size(); ++i) {
    const Exact z(decode(a[i], dtype), decode(b[i], dtype));
    if (!std::isfinite(std::abs(z))) continue;
    if (flushes_subnormals(dtype) && (is_subnormal(z.real(), dtype) || is_subnormal(z.imag(), dtype))) continue;
    const auto expected = functions_of<Exact>(z, kExponent);
    for (std::size_t row = 0; row < kNames.size(); ++row) {
      const Exact got(decode(results[2 * row][i], dtype), decode(results[2 * row + 1][i], dtype));
      const long double size = std::abs(expected[row]);
      if (std::isnan(size) || size > 1 / least_normal) continue;
      const long double growth = row == kPow && size != 0 ? 1 + std::abs(std::log(z)) : 1;
      ASSERT_LE(std::abs(got - expected[row]), kBound * epsilon * growth * size + 2 * least_normal)
          << kNames[row] << z << " gives " << got << ", not " << expected[row];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Complex, testing::Values(DType::F32, DType::F64), type_name);

TEST(ComplexFunctions, KeepTheirCutsAndLimits) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Evaluator evaluate(DType::F32, [](const Scalar& a, const Scalar& b) {
    const Scalar z = make_complex(a, b);
    return std::vector<Scalar>{real(sqrt(z)), imag(sqrt(z)), real(exp(z)), imag(exp(z)), real(log(z)), real(pow(z, 0))};
  });
  const auto at = [&](double x, double y) {
    std::vector<double> values;
    for (const Bits& row : evaluate({encode(x, DType::F32)}, {encode(y, DType::F32)})) {
      values.push_back(decode(row[0], DType::F32));
    }
    return values;
  };
  EXPECT_EQ(at(-4, 0.0)[1], 2);
  EXPECT_EQ(at(-4, -0.0)[1], -2);
  EXPECT_EQ(at(0, 0), (std::vector<double>{0, 0, 1, 0, -kInfinity, 1}));
  EXPECT_EQ(at(kInfinity, 0), (std::vector<double>{kInfinity, 0, kInfinity, 0, kInfinity, 1}));
  EXPECT_EQ(at(-kInfinity, kInfinity), (std::vector<double>{kInfinity, kInfinity, 0, 0, kInfinity, 1}));
}

}  // namespace
}  // namespace cubelet::test
