// Quotients and sines that share one branch for their rare cases give what each gives alone.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "support/devices.hpp"

namespace cubelet::test {
namespace {

constexpr int kInStretch = 4;
constexpr std::size_t kStretches = 4096;

/// Mostly ordinary numbers, so that most stretches take the usual way. No quotient of two is subnormal.
std::vector<float> mostly_ordinary(std::size_t count, unsigned seed) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array kRare{0.0F,    0x1p-61F,     0x1p-60F, 0x1.fffffep0F,      65536.0F,
                             65537.F, 0x1.234p+61F, 0x1p60F,  Limits::infinity(), Limits::quiet_NaN()};
  std::mt19937 bits(seed);
  std::vector<float> numbers(count);
  for (float& number : numbers) {
    const float ordinary =
        std::ldexp(1 + static_cast<float>(bits() >> 9U) * 0x1p-23F, static_cast<int>(bits() % 24) - 12);
    number = (bits() % 16 == 0 ? kRare[bits() % kRare.size()] : ordinary) * (bits() % 2 == 0 ? 1.0F : -1.0F);
  }
  return numbers;
}

void expect_same_bits(const std::vector<float>& actual, const std::vector<float>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
    ASSERT_EQ(std::bit_cast<std::uint32_t>(actual[i]), std::bit_cast<std::uint32_t>(expected[i])) << "at " << i;
  }
}

TEST(Stretches, QuotientsByOneDivisorRoundCorrectly) {
  const Kernel divide("divide", [](const In<Vector<float>>& a, const In<float>& b, const Out<Vector<float>>& q) {
    q[absolute_pos()] = a[absolute_pos()] / b[absolute_pos()];
  });
  const std::vector<float> a = mostly_ordinary(kStretches * kInStretch, 1);
  const std::vector<float> b = mostly_ordinary(kStretches, 2);
  const Buffer<float> q = device().empty<float>(a.size());
  device().launch(divide, Grid::cover(kStretches), device().upload(a).vectorized(kInStretch), device().upload(b),
                  q.vectorized(kInStretch));
  std::vector<float> expected(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) expected[i] = a[i] / b[i / kInStretch];
  expect_same_bits(q.download(), expected);
}

TEST(Stretches, AnAngleDoesNotDependOnItsNeighbours) {
  const Kernel turn("turn", [](const In<Vector<float>>& x, const Out<Vector<float>>& y) {
    y[absolute_pos()] = sin(x[absolute_pos()]) * cos(x[absolute_pos()]);
  });
  const Buffer<float> x = device().upload(mostly_ordinary(kStretches * kInStretch, 3));
  const auto in_runs_of = [&](int width) {
    const Buffer<float> y = device().empty<float>(x.size());
    device().launch(turn, Grid::cover(x.size() / width), x.vectorized(width), y.vectorized(width));
    return y.download();
  };
  expect_same_bits(in_runs_of(kInStretch), in_runs_of(1));
}

}  // namespace
}  // namespace cubelet::test
