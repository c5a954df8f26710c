// Seeded inputs, and what the kernels in kernels.hpp must make of them, worked out on the host in double.
#pragma once

#include <span>
#include <vector>

#include "support/harness.hpp"

namespace cubelet::bench {

/// `count` numbers from `low` up to `high`.
std::vector<float> random_floats(std::size_t count, float low, float high);

Checked check_gelu(std::span<const float> x, std::span<const float> y);
Checked check_transpose(std::span<const float> x, std::span<const float> y, std::size_t rows, std::size_t columns);
Checked check_reduction(std::span<const float> x, std::span<const float> sums);
/// It takes a sample of the bodies, since all of them would keep the host for minutes.
Checked check_bodies(std::span<const float> bodies, std::span<const float> accelerations);
Checked check_stencil(std::span<const float> x, std::span<const float> y, std::size_t rows, std::size_t columns);

}  // namespace cubelet::bench
