// The sum of a buffer: in each unit's registers, then across a plane, then across a cube, and last with one atomic.
//
//   reduction [COUNT]
#include <cubelet/cubelet.hpp>

#include <cstdint>
#include <random>
#include <vector>

#include "support/example.hpp"

using namespace cubelet;

constexpr int kUnits = 256;
constexpr int kLoadsPerUnit = 16;

const Kernel sum("sum", [](In<Vector<float>> x, Out<float> total) {
  // Neighbouring units read neighbouring vectors. The plain loop unrolls, so all its loads are in flight together.
  const Index first = cube_pos() * (kLoadsPerUnit * cube_dim()) + unit_pos();
  Value<Vector<float>> lanes = x[first];
  for (int load = 1; load < kLoadsPerUnit; ++load) lanes += x[first + load * cube_dim()];

  const F32 plane_total = plane_sum(lane_sum(lanes));
  Shared<float> plane_totals(cube_dim() / target().min_plane_dim);
  if_(plane_elect(), [&] { plane_totals[plane_pos()] = plane_total; });
  sync_cube();

  if_(unit_pos() == 0, [&] {
    F32 cube_total;
    for (U32 plane : range(cube_dim() / plane_dim())) cube_total += plane_totals[plane];
    atomic_add(total, 0, cube_total);
  });
});

void run_reduction(const Device& device, example::Arguments arguments) {
  const int count = example::size(device, arguments, {.usual = 1 << 25, .in_software = 1 << 16, .most = 1 << 30});
  // Small whole numbers add up exactly, in whatever order the cubes finish.
  std::vector<float> input(count);
  std::minstd_rand random;
  std::int64_t expected = 0;
  for (float& element : input) {
    const int number = static_cast<int>(random() % 17) - 8;
    element = static_cast<float>(number);
    expected += number;
  }

  const Buffer<float> x = device.upload(input);
  const Buffer<float> total = device.empty<float>(1);
  const int width = device.properties().kind == DeviceKind::Cpu ? 1 : 4;
  const int per_cube = kUnits * kLoadsPerUnit * width;
  const Grid grid{.cubes = (count + per_cube - 1) / per_cube, .units = kUnits};
  const auto launch = [&] {
    total.fill(0);
    device.launch(sum, grid, x.vectorized(width), total);
  };

  launch();
  example::require(total.download()[0] == static_cast<float>(expected), "the sum differs from the host's");
  example::report(device, "sum of " + std::to_string(count) + " floats", example::seconds_per_launch(device, launch),
                  x.size_bytes(), "B/s");
}

int main(int argc, char** argv) { return example::run(argc, argv, run_reduction); }
