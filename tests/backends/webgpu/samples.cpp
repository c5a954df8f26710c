// The sample kernels, and their inputs.
#include "samples.hpp"

#include <cmath>

namespace cubelet::test {
namespace {

using std::int32_t;
using std::uint32_t;

constexpr std::size_t kCount = 203;
const Grid kGrid{.cubes = 4, .units = 64};

const Kernel vectors("vectors", [](In<Vector<float>> x, Out<Vector<float>> y, F32 scale) {
  y[absolute_pos()] = x[absolute_pos()] * scale;
});

const Kernel roundings("roundings", [](In<float> x, Out<float> y) {
  const Index i = absolute_pos();
  const F32 a = x[i];
  const F32 b = x[i + 1];
  y[2 * i] = fma(a, b, -cast<float>(cast<Float16>(a)));
  y[2 * i + 1] = ((a + b * 1024) - a) - b * 1024;
});

const Kernel halves("halves", [](In<float> x, Out<Float16> y) {
  y[absolute_pos()] = cast<Float16>(x[absolute_pos()]) * cast<Float16>(x[absolute_pos() + 1]);
});

const Kernel bits_of_halves("bits_of_halves", [](In<Float16> x, Out<std::uint16_t> y) {
  y[absolute_pos()] = bit_cast<std::uint16_t>(x[absolute_pos()]);
});

const Kernel bytes("bytes", [](In<int32_t> x, Out<std::int8_t> y) {
  const auto value = cast<std::int8_t>(x[absolute_pos()]);
  y[absolute_pos()] = value * 3 / (value >> 4) + cast<std::int8_t>(x[absolute_pos()] % 7);
});

const Kernel planes("planes", [](In<int32_t> x, Out<int32_t> y) {
  Shared<int32_t> staged(cube_dim());
  staged[unit_pos()] = x[absolute_pos()];
  sync_cube();
  const I32 sum = plane_sum(staged[unit_pos() ^ 1]);
  const I32 most = plane_max(staged[unit_pos()]);
  if_(unit_pos_in_plane() == 0, [&] {
    atomic_add(y, 0, sum);
    atomic_max(y, 1, most);
  });
});

const Kernel plane_barrier("plane_barrier", [](In<int32_t> x, Out<int32_t> y) {
  Shared<int32_t> staged(cube_dim());
  staged[unit_pos()] = x[absolute_pos()];
  sync_plane();
  atomic_add(y, 0, staged[unit_pos() ^ (plane_dim() - 1)]);
});

const Kernel promised_turns("promised_turns", [](In<int32_t> x, Out<int32_t> y) {
  Shared<int32_t> ring(cube_dim());
  ring[unit_pos()] = x[absolute_pos()];
  sync_cube();
  for (const I32& turn : range(assume_uniform(ring[0] & 7))) {
    const I32 next = ring[(unit_pos() + 1) % cube_dim()];
    sync_cube();
    ring[unit_pos()] = next + turn;
    sync_cube();
  }
  y[absolute_pos()] = ring[unit_pos()];
});

const Kernel loops("loops", [](In<int32_t> x, Out<int32_t> y) {
  Local<int32_t> digits(4);
  for (const Index& i : range(absolute_pos())) digits[i % 4] += x[i];
  I32 total = 0;
  for (const Index& i : range(absolute_pos())) {
    break_if((x[i + absolute_pos() / 2] & 15) == 3);
    total += x[i];
  }
  for (const U32& place : range(4U)) total = total * 3 + digits[place];
  while_([&] { return total > 9; }, [&] { total /= 3; });
  y[absolute_pos()] = total + digits[1];
});

}  // namespace

std::map<std::string, std::vector<std::byte>> run_samples(const Device& device) {
  std::vector<int32_t> whole(kCount);
  std::vector<float> real(kCount);
  for (uint32_t i = 0; i < kCount; ++i) {
    whole[i] = static_cast<int32_t>((i + 5) * 2654435761U) / 1021;
    real[i] = static_cast<float>(whole[i]) / 30011;
  }
  const Buffer<int32_t> integers = device.upload(whole);
  const Buffer<float> floats = device.upload(real);

  std::map<std::string, Buffer<Any>> outputs;
  const auto output = [&]<class T>(const std::string& name, T) {
    Buffer<T> buffer = device.zeros<T>(kCount);
    outputs[name] = buffer;
    return buffer;
  };
  device.launch(vectors, kGrid, floats.vectorized(4), output("vectors", 0.F).vectorized(4), 1.1F);
  device.launch(roundings, kGrid, floats, output("roundings", 0.F));
  device.launch(halves, kGrid, floats, output("halves", Float16()).slice(1, kCount - 2));
  device.launch(bits_of_halves, kGrid, outputs["halves"].as<Float16>(), output("bits_of_halves", std::uint16_t{}));
  device.launch(bytes, kGrid, integers, output("bytes", std::int8_t{}).slice(3, kCount - 4));
  device.launch(planes, kGrid, integers, output("planes", 0));
  device.launch(plane_barrier, kGrid, integers, output("plane_barrier", 0));
  device.launch(promised_turns, kGrid, integers, output("promised_turns", 0));
  device.launch(loops, kGrid, integers, output("loops", 0));

  std::map<std::string, std::vector<std::byte>> results;
  for (const auto& [name, buffer] : outputs) {
    results[name].resize(buffer.size_bytes());
    buffer.download_bytes(results[name]);
  }
  return results;
}

}  // namespace cubelet::test
