// The four kernels of support/kernels.hpp beside their twins in OpenCL C. Both sides are checked against the host.
#include "support/kernels.hpp"

#include <fmt/core.h>

#include <cmath>

#include "../benchmarks.hpp"
#include "peer.hpp"
#include "support/references.hpp"

namespace cubelet::bench {
namespace {

// The twins have none of the bounds checks that Cubelet adds, and their sizes need none.
constexpr std::string_view kSource = R"(
kernel void transpose(global const float* restrict x, global float* restrict y, uint rows, uint columns) {
  local float tile[TILE * (TILE + 1)];
  const size_t across = get_local_id(0);
  const size_t down = get_local_id(1);
  const size_t left = get_group_id(0) * TILE;
  const size_t top = get_group_id(1) * TILE;
#pragma unroll
  for (int step = 0; step < TILE; step += TILE_ROWS) {
    if (left + across < columns && top + down + step < rows)
      tile[(down + step) * (TILE + 1) + across] = x[(top + down + step) * columns + left + across];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int step = 0; step < TILE; step += TILE_ROWS) {
    if (top + across < rows && left + down + step < columns)
      y[(left + down + step) * rows + top + across] = tile[across * (TILE + 1) + down + step];
  }
}

kernel void reduction(global const float* restrict x, global float* restrict sums) {
  local float partial[REDUCTION_UNITS];
  const size_t unit = get_local_id(0);
  const size_t first = get_group_id(0) * (REDUCTION_UNITS * REDUCTION_ITEMS) + unit;
  float sum = 0;
#pragma unroll
  for (int item = 0; item < REDUCTION_ITEMS; ++item) sum += x[first + item * REDUCTION_UNITS];
  partial[unit] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int stride = REDUCTION_UNITS / 2; stride > 0; stride /= 2) {
    if (unit < stride) partial[unit] += partial[unit + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (unit == 0) sums[get_group_id(0)] = partial[0];
}

kernel void bodies(global const float4* restrict bodies, global float4* restrict accelerations, uint count) {
  local float4 tile[BODY_UNITS];
  const float4 own = bodies[get_global_id(0)];
  float ax = 0, ay = 0, az = 0;
  for (uint start = 0; start < count; start += BODY_UNITS) {
    tile[get_local_id(0)] = bodies[start + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < BODY_UNITS; ++k) {
      const float4 other = tile[k];
      const float dx = other.x - own.x;
      const float dy = other.y - own.y;
      const float dz = other.z - own.z;
      const float inverse = rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
      const float pull = other.w * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  accelerations[get_global_id(0)] = (float4)(ax, ay, az, 0);
}

kernel void stencil(global const float* restrict x, global float* restrict y, uint rows, uint columns) {
  const size_t column = get_global_id(0);
  const size_t row = get_global_id(1);
  if (column == 0 || row == 0 || column + 1 >= columns || row + 1 >= rows) return;
  const size_t i = row * columns + column;
  y[i] = 0.2f * (x[i] + x[i - 1] + x[i + 1] + x[i - columns] + x[i + columns]);
}
)";

constexpr cl_uint kSide = 8192;
constexpr std::size_t kArea = std::size_t{kSide} * kSide;
constexpr double kGigabytes = kArea * sizeof(float) / 1e9;
constexpr cl_uint kBodyCount = 16384;

using Floats = std::span<const float>;

struct Case {
  const char* work;
  const char* twin;
  Grid grid;
  std::vector<cl_uint> numbers;
  std::size_t input_size;
  std::size_t output_size;
  double amount;
  const char* unit;
  std::function<void(const Grid&, const Buffer<float>&, const Buffer<float>&)> launch;
  Checked (*verify)(Floats x, Floats y);
};

std::vector<Case> cases_on(const Device& device) {
  std::vector<Case> cases;
  cases.push_back({"tiled transpose, 8192^2",
                   "transpose",
                   transpose_grid(kSide, kSide),
                   {kSide, kSide},
                   kArea,
                   kArea,
                   2 * kGigabytes,
                   "GB/s"});
  cases.back().launch = [&](auto& grid, auto& x, auto& y) { device.launch(kTranspose, grid, x, y, kSide, kSide); };
  cases.back().verify = [](Floats x, Floats y) { return check_transpose(x, y, kSide, kSide); };

  const Grid sums = reduction_grid(kArea);
  cases.push_back({"shared-memory reduction, 2^26",
                   "reduction",
                   sums,
                   {},
                   kArea,
                   static_cast<std::size_t>(sums.cubes.x),
                   kGigabytes,
                   "GB/s"});
  cases.back().launch = [&](auto& grid, auto& x, auto& y) { device.launch(kReduction, grid, x, y); };
  cases.back().verify = check_reduction;

  cases.push_back({"n-body, 16384",
                   "bodies",
                   bodies_grid(kBodyCount),
                   {kBodyCount},
                   4 * kBodyCount,
                   4 * kBodyCount,
                   1e-9 * kBodyCount * kBodyCount,
                   "Gpairs/s"});
  cases.back().launch = [&](auto& grid, auto& x, auto& y) {
    device.launch(kBodies, grid, x.vectorized(4), y.vectorized(4));
  };
  cases.back().verify = check_bodies;

  cases.push_back({"2-D stencil, 8192^2",
                   "stencil",
                   stencil_grid(kSide, kSide),
                   {kSide, kSide},
                   kArea,
                   kArea,
                   2 * kGigabytes,
                   "GB/s"});
  cases.back().launch = [&](auto& grid, auto& x, auto& y) { device.launch(kStencil, grid, x, y, kSide, kSide); };
  cases.back().verify = [](Floats x, Floats y) { return check_stencil(x, y, kSide, kSide); };
  return cases;
}

/// Adds the row of one case, and gives the proof that it was right.
Checked measure(Report& report, const Device& device, const Pocl& pocl, const Case& item) {
  const Buffer<float> x = device.upload(random_floats(item.input_size, 0, 1));
  const Buffer<float> y = device.zeros<float>(item.output_size);
  const auto theirs = pocl.bind(item.twin, item.grid, on_host(device, x), on_host(device, y), item.numbers);
  const auto ours = [&] {
    item.launch(item.grid, x, y);
    device.sync();
  };
  theirs();
  item.verify(on_host(device, x), on_host(device, y));
  y.fill(0);
  ours();
  const Checked checked = item.verify(on_host(device, x), on_host(device, y));
  report.add(checked, rate(item.work, "PoCL", time_in_turn(ours, theirs, {.rounds = 5}), item.amount, item.unit));
  return checked;
}

}  // namespace

void measure_against_opencl(Report& report, const Device& device) {
  std::vector<Case> cases = cases_on(device);
  const std::size_t all = cases.size();
  std::erase_if(cases, [&](const Case& item) { return !report.wants(item.work); });
  if (cases.empty()) return;
  const std::optional<Pocl> pocl = Pocl::open(
      fmt::format("#define TILE {}\n#define TILE_ROWS {}\n#define REDUCTION_UNITS {}\n#define REDUCTION_ITEMS {}\n"
                  "#define BODY_UNITS {}\n#define SOFTENING {}f\n{}",
                  kTile, kTileRows, kReductionUnits, kReductionItems, kBodyUnits, kSoftening, kSource));
  if (!pocl) return report.note("The comparison with PoCL needs it installed: Debian's package is pocl-opencl-icd.");
  report.note(pocl->description());

  double product = 1;
  std::optional<Checked> checked;
  for (const Case& item : cases) {
    checked = measure(report, device, *pocl, item);
    product *= *report.rows().back().ratio();
  }
  if (cases.size() != all) return;
  const double mean = std::pow(product, 1.0 / static_cast<double>(all));
  report.add(*checked, {"geometric mean of the four", mean, 1, "PoCL", "x", at_least(1.5)});
}

}  // namespace cubelet::bench
