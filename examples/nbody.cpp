// The pull of every body on every other: structs in buffers, tiles in shared memory, and fast math.
//
//   nbody [COUNT]
#include <cubelet/cubelet.hpp>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "support/example.hpp"

using namespace cubelet;

// A struct is written once. Over Host its fields are floats, and over Value they are F32s.
template <template <class> class V>
struct Body {
  V<float> x, y, z, mass;
};

template <template <class> class V>
struct Pull {
  V<float> x, y, z;
};

constexpr int kUnits = 256;
// Added to the squared distance, so that a body's pull on itself is 0 and not NaN.
constexpr double kSoftening = 0.01;

void add_pull(Pull<Value>& pull, const Body<Value>& self, const Body<Value>& other) {
  const F32 dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
  const F32 inverse = rsqrt(kSoftening + dx * dx + dy * dy + dz * dz);
  const F32 strength = other.mass * inverse * inverse * inverse;
  pull.x += dx * strength;
  pull.y += dy * strength;
  pull.z += dz * strength;
}

const Kernel gravity("gravity", [](In<Body<Host>> bodies, Out<Pull<Host>> pulls) {
  const Body<Value> self = bodies[absolute_pos()];
  Pull<Value> pull;
  Shared<Body<Host>> tile(cube_dim());
  for (Index first : range(0, bodies.size(), cube_dim())) {
    // A read past the end gives zeros: a body with no mass, which pulls on nothing.
    tile[unit_pos()] = bodies[first + unit_pos()];
    sync_cube();
    fast_math([&] {
      for (I32 other : range(cube_dim()).unroll(8)) add_pull(pull, self, tile[other]);
    });
    sync_cube();
  }
  pulls[absolute_pos()] = pull;
});

bool agrees_with_host(const std::vector<Body<Host>>& bodies, const Body<Host>& self, const Pull<Host>& pull) {
  double x = 0, y = 0, z = 0, magnitudes = 0;
  for (const Body<Host>& other : bodies) {
    const double dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const double strength = other.mass / std::pow(dx * dx + dy * dy + dz * dz + kSoftening, 1.5);
    x += dx * strength;
    y += dy * strength;
    z += dz * strength;
    magnitudes += std::hypot(dx, dy, dz) * strength;
  }
  return std::hypot(pull.x - x, pull.y - y, pull.z - z) <= 1e-4 * magnitudes;
}

void run_nbody(const Device& device, example::Arguments arguments) {
  // There are enough bodies to give every processor a few cubes.
  const int usual = std::max(16384, 4 * kUnits * device.properties().processors);
  const int count = example::size(device, arguments, {.usual = usual, .in_software = 512, .most = 1 << 20});
  std::minstd_rand random;
  std::uniform_real_distribution<float> unit_interval;
  const auto draw = [&] { return unit_interval(random); };
  std::vector<Body<Host>> input(count);
  for (Body<Host>& body : input) body = {draw(), draw(), draw(), draw()};

  const Buffer<Body<Host>> bodies = device.upload(input);
  const Buffer<Pull<Host>> pulls = device.empty<Pull<Host>>(count);
  const auto launch = [&] { device.launch(gravity, Grid::cover(count, kUnits), bodies, pulls); };

  launch();
  const std::vector<Pull<Host>> output = pulls.download();
  constexpr int kSamples = 100;
  for (int i = count - 1; i >= 0; i -= count / kSamples + 1) {
    example::require(agrees_with_host(input, input[i], output[i]), "a pull differs from the host's");
  }
  example::report(device, "gravity of " + std::to_string(count) + " bodies",
                  example::seconds_per_launch(device, launch), 1.0 * count * count, " pairs/s");
}

int main(int argc, char** argv) { return example::run(argc, argv, run_nbody); }
