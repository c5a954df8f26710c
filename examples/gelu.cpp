// An elementwise kernel, which runs at the speed of memory.
//
//   gelu [COUNT]
#include <cubelet/cubelet.hpp>

#include <cmath>
#include <numbers>
#include <vector>

#include "support/example.hpp"

using namespace cubelet;

// Lanes past the end of a buffer are out of bounds, so no length needs a guard or a second loop.
const Kernel gelu("gelu", [](In<Vector<float>> x, Out<Vector<float>> y) {
  const Index i = absolute_pos();
  const Value<Vector<float>> value = x[i];
  y[i] = 0.5 * value * (1 + erf(value * (std::numbers::sqrt2 / 2)));
});

void run_gelu(const Device& device, example::Arguments arguments) {
  const int count = example::size(device, arguments, {.usual = 1 << 25, .in_software = 1 << 16, .most = 1 << 30});
  std::vector<float> input(count);
  for (int i = 0; i < count; ++i) input[i] = static_cast<float>(i % 1001 - 500) / 100;

  const Buffer<float> x = device.upload(input);
  const Buffer<float> y = device.empty<float>(count);
  // A GPU needs 16 bytes from each unit to fill its bus. On the CPU, the units themselves are the vector's lanes.
  const int width = device.properties().kind == DeviceKind::Cpu ? 1 : 4;
  const Grid grid = Grid::cover((count + width - 1) / width);
  const auto launch = [&] { device.launch(gelu, grid, x.vectorized(width), y.vectorized(width)); };

  launch();
  const std::vector<float> output = y.download();
  for (int i = 0; i < count; ++i) {
    const double expected = 0.5 * input[i] * std::erfc(-input[i] / std::numbers::sqrt2);
    example::require(std::abs(output[i] - expected) < 2e-6, "the result differs from the host's");
  }
  example::report(device, "gelu of " + std::to_string(count) + " floats", example::seconds_per_launch(device, launch),
                  2.0 * x.size_bytes(), "B/s");
}

int main(int argc, char** argv) { return example::run(argc, argv, run_gelu); }
