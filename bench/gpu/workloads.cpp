// Launches and checks for each workload.
#include "workloads.hpp"

#include <algorithm>

#include "support/kernels.hpp"
#include "support/references.hpp"

namespace cubelet::bench {
namespace {

using Floats = Vector<float>;
using Input = std::span<const float>;
using Memory = const Buffer<float>&;

constexpr int kWidth = 4;
constexpr double kGigabytes = kElements * sizeof(float) / 1e9;
constexpr Grid kVectorGrid = Grid::cover(kElements / kWidth);

const Kernel kCopy{"copy", [](In<Floats> x, Out<Floats> y) { y[absolute_pos()] = x[absolute_pos()]; }};
const Kernel kAxpy{"axpy", [](In<Floats> x, Out<Floats> y, F32 a) { y[absolute_pos()] += a * x[absolute_pos()]; }};
const Kernel kGelu{"gelu", gelu_body<Floats>};

}  // namespace

std::vector<Workload> streaming_workloads() {
  return {
      {"copy", 2 * kGigabytes, "GB/s", kElements,
       [](const Device& device, Memory x, Memory y) {
         device.launch(kCopy, kVectorGrid, x.vectorized(kWidth), y.vectorized(kWidth));
       },
       [](Input x, Input y) { return check(std::equal(x.begin(), x.end(), y.begin()), "copy"); }},
      {"axpy", 3 * kGigabytes, "GB/s", kElements,
       [](const Device& device, Memory x, Memory y) {
         device.launch(kAxpy, kVectorGrid, x.vectorized(kWidth), y.vectorized(kWidth), 2);
       },
       [](Input x, Input y) {
         return check(std::equal(x.begin(), x.end(), y.begin(), [](float a, float b) { return 2 * a + 1 == b; }),
                      "axpy");
       }},
      {"gelu", 2 * kGigabytes, "GB/s", kElements,
       [](const Device& device, Memory x, Memory y) {
         device.launch(kGelu, kVectorGrid, x.vectorized(kWidth), y.vectorized(kWidth));
       },
       check_gelu},
  };
}

std::vector<Workload> tiled_workloads() {
  constexpr std::size_t kBodyFloats = std::size_t{4} * kBodyCount;
  return {
      {"transpose", 2 * kGigabytes, "GB/s", kElements,
       [](const Device& device, Memory x, Memory y) {
         device.launch(kTranspose, transpose_grid(kSide, kSide), x, y, kSide, kSide);
       },
       [](Input x, Input y) { return check_transpose(x, y, kSide, kSide); }},
      {"reduction", kGigabytes, "GB/s", kElements / kReductionUnits / kReductionItems,
       [](const Device& device, Memory x, Memory y) { device.launch(kReduction, reduction_grid(kElements), x, y); },
       check_reduction},
      {"n-body", 1e-9 * kBodyCount * kBodyCount, "Gpairs/s", kBodyFloats,
       [](const Device& device, Memory x, Memory y) {
         device.launch(kBodies, bodies_grid(kBodyCount), x.slice(0, kBodyFloats).vectorized(4),
                       y.slice(0, kBodyFloats).vectorized(4));
       },
       [](Input x, Input y) { return check_bodies(x.first(kBodyFloats), y); }},
      {"stencil", 2 * kGigabytes, "GB/s", kElements,
       [](const Device& device, Memory x, Memory y) {
         device.launch(kStencil, stencil_grid(kSide, kSide), x, y, kSide, kSide);
       },
       [](Input x, Input y) { return check_stencil(x, y, kSide, kSide); }},
  };
}

Checked run_checked(const Workload& workload, const Device& device, Input input, Memory x, Memory y) {
  y.fill(1);
  workload.launch(device, x, y);
  return workload.check(input, y.slice(0, workload.outputs).download());
}

}  // namespace cubelet::bench
