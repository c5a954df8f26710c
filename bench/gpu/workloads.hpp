// The work that is timed on each GPU back end, with its inputs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/harness.hpp"

namespace cubelet::bench {

inline constexpr std::size_t kElements = std::size_t{1} << 28U;
inline constexpr unsigned kSide = 1U << 14U;  // Of the square that has kElements.
inline constexpr unsigned kBodyCount = 1U << 17U;

struct Workload {
  std::string name;
  double amount;  // Of one launch.
  std::string unit;
  std::size_t outputs;  // How much of `y` it writes.
  /// Both start from kElements of `x`.
  std::function<void(const Device&, const Buffer<float>& x, const Buffer<float>& y)> launch;
  std::function<Checked(std::span<const float> x, std::span<const float> y)> check;
};

/// Copy, axpy and gelu. Each expects `y` to hold ones.
std::vector<Workload> streaming_workloads();
/// Transpose, reduction, n-body and stencil.
std::vector<Workload> tiled_workloads();

/// Runs `workload` once and checks its result.
Checked run_checked(const Workload& workload, const Device& device, std::span<const float> input,
                    const Buffer<float>& x, const Buffer<float>& y);

}  // namespace cubelet::bench
