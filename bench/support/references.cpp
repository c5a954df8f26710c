// The host's versions of the benchmarks' kernels.
#include "support/references.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/kernels.hpp"

namespace cubelet::bench {
namespace {

/// False for NaN.
bool near(double actual, double expected, double tolerance) {
  return std::abs(actual - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

}  // namespace

std::vector<float> random_floats(std::size_t count, float low, float high) {
  // Knuth's 64-bit linear congruential generator, which fills a gigabyte in a fraction of a second.
  std::vector<float> numbers(count);
  std::uint64_t state = count;
  for (float& number : numbers) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    number = low + (high - low) * static_cast<float>(state >> 40U) * 0x1p-24F;
  }
  return numbers;
}

Checked check_gelu(std::span<const float> x, std::span<const float> y) {
  const auto matches = [](float input, float output) {
    return near(output, input * (std::erf(input / std::numbers::sqrt2_v<float>) + 1.0) / 2, 1e-6);
  };
  return check(std::equal(x.begin(), x.end(), y.begin(), y.end(), matches), "gelu");
}

Checked check_transpose(std::span<const float> x, std::span<const float> y, std::size_t rows, std::size_t columns) {
  bool same = true;
  for (std::size_t top = 0; top < rows; top += kTile) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = top; row < std::min(top + kTile, rows); ++row) {
        same &= y[column * rows + row] == x[row * columns + column];
      }
    }
  }
  return check(same, "transpose");
}

Checked check_reduction(std::span<const float> x, std::span<const float> sums) {
  constexpr std::size_t kEach = std::size_t{kReductionUnits} * kReductionItems;
  bool close = sums.size() == (x.size() + kEach - 1) / kEach;
  for (std::size_t cube = 0; close && cube < sums.size(); ++cube) {
    const auto part = x.subspan(cube * kEach, std::min(kEach, x.size() - cube * kEach));
    close = near(sums[cube], std::accumulate(part.begin(), part.end(), 0.0), 1e-4);
  }
  return check(close, "reduction");
}

Checked check_bodies(std::span<const float> bodies, std::span<const float> accelerations) {
  constexpr std::size_t kSamples = 97;
  const std::size_t count = bodies.size() / 4;
  bool close = true;
  for (std::size_t sample = 0; sample <= kSamples; ++sample) {
    const std::size_t own = (count - 1) * sample / kSamples;
    std::array<double, 3> total{};
    double magnitude = 0;  // The pulls cancel, so the error goes with their sizes and not with their sum.
    for (std::size_t other = 0; other < count; ++other) {
      std::array<double, 3> distance{};
      for (std::size_t axis = 0; axis < 3; ++axis) distance[axis] = bodies[4 * other + axis] - bodies[4 * own + axis];
      const double square = std::inner_product(distance.begin(), distance.end(), distance.begin(), 0.0);
      const double pull = bodies[4 * other + 3] / ((square + kSoftening) * std::sqrt(square + kSoftening));
      for (std::size_t axis = 0; axis < 3; ++axis) total[axis] += distance[axis] * pull;
      magnitude += std::abs(pull) * std::sqrt(square);
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      close &= std::abs(accelerations[4 * own + axis] - total[axis]) <= 1e-4 * magnitude;
    }
  }
  return check(close, "n-body");
}

Checked check_stencil(std::span<const float> x, std::span<const float> y, std::size_t rows, std::size_t columns) {
  bool close = true;
  for (std::size_t row = 1; row + 1 < rows; ++row) {
    for (std::size_t i = row * columns + 1; i + 1 < (row + 1) * columns; ++i) {
      close &= near(y[i], (double{x[i]} + x[i - 1] + x[i + 1] + x[i - columns] + x[i + columns]) / 5, 1e-6);
    }
  }
  return check(close, "stencil");
}

}  // namespace cubelet::bench
