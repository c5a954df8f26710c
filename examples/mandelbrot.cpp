// A picture of the Mandelbrot set: a 2-D grid, a loop that each unit leaves in its own time, and vectors as colours.
//
//   mandelbrot [WIDTH [OUTPUT.png]]
#include <cubelet/cubelet.hpp>

#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

#include "support/example.hpp"
#include "support/image.hpp"

using namespace cubelet;

constexpr int kMaxTurns = 500;
constexpr float kEscaped = 256;  // A squared distance. Going well past 4 makes the shading smooth.
constexpr float kLeft = -2.35F;
constexpr float kTop = -1.2F;
constexpr float kSpan = 3.6F;

// Writes the turns of z * z + c that each point takes to escape, with a fraction for how far it overshot.
const Kernel escape("escape", [](Out<float> turns, U32 width, F32 pixel_size) {
  const Index column = absolute_pos_x(), row = absolute_pos_y();
  return_if(column >= width);
  const C64 c = make_complex(kLeft + cast<float>(column) * pixel_size, kTop + cast<float>(row) * pixel_size);
  C64 z;
  I32 turn;
  const auto unfinished = [&] { return (turn < kMaxTurns) & (norm(z) < kEscaped); };
  while_(unfinished, [&] {
    z = z * z + c;
    ++turn;
  });
  turns[row * width + column] = select(turn == kMaxTurns, kMaxTurns, cast<float>(turn) + 3 - log2(log2(norm(z))));
});

const Kernel paint("paint", [](In<float> turns, Out<Vector<std::uint8_t>> pixels) {
  const F32 turn = turns[absolute_pos()];
  const auto wave = 0.5 - 0.5 * cos(0.75 * sqrt(max(turn - 1, 0)) - make_vector(1.3F, 0.8F, 0.1F, 0.0F));
  auto colour = cast<std::uint8_t>(wave * select(turn == kMaxTurns, 0.0F, 255.0F));
  colour.lane(3) = 255;
  pixels[absolute_pos()] = colour;
});

float turns_on_host(std::complex<float> c) {
  std::complex<float> z;
  int turn = 0;
  for (; turn < kMaxTurns && std::norm(z) < kEscaped; ++turn) z = z * z + c;
  return turn == kMaxTurns ? kMaxTurns : static_cast<float>(turn) + 3 - std::log2(std::log2(std::norm(z)));
}

void check(const std::vector<float>& turns, const example::Image& image, float pixel_size) {
  constexpr int kSamples = 10000;
  const int count = image.width * image.height;
  int compared = 0, different = 0;
  for (int i = 0; i < count; i += count / kSamples + 1, ++compared) {
    const int column = i % image.width, row = i / image.width;
    const float expected = turns_on_host({kLeft + column * pixel_size, kTop + row * pixel_size});
    if (!(std::abs(turns[i] - expected) < 0.01F)) ++different;
    const std::uint8_t* pixel = &image.bytes[std::size_t{example::kChannels} * i];
    const bool black = pixel[0] + pixel[1] + pixel[2] == 0;
    example::require(black == (turns[i] == kMaxTurns) && pixel[3] == 255, "a pixel has the wrong colour");
  }
  // At the set's edge, one rounding grows into another orbit.
  example::require(different <= 1 + compared / 50, "more than 2% of the points differ from the host's");
}

void run_mandelbrot(const Device& device, example::Arguments arguments) {
  const int width = example::size(device, arguments, {.usual = 1920, .in_software = 240, .most = 16384});
  const int height = (2 * width + 2) / 3;
  const std::string path = arguments.size() > 1 ? arguments[1] : "mandelbrot.png";
  const float pixel_size = kSpan / static_cast<float>(width);

  const Buffer<float> turns = device.empty<float>(width * height);
  const Buffer<std::uint8_t> pixels = device.empty<std::uint8_t>(turns.size() * example::kChannels);
  const auto launch = [&] {
    device.launch(escape, Grid::cover({width, height}, {16, 8}), turns, static_cast<std::uint32_t>(width), pixel_size);
    device.launch(paint, Grid::cover(turns.size()), turns, pixels.vectorized(example::kChannels));
  };

  launch();
  const std::vector<float> output = turns.download();
  const example::Image image{width, height, pixels.download()};
  check(output, image, pixel_size);
  example::report(device, "Mandelbrot at " + std::to_string(width) + " x " + std::to_string(height),
                  example::seconds_per_launch(device, launch), std::reduce(output.begin(), output.end(), 0.0),
                  " turns/s");
  example::write_png(path, image);
  std::printf("Wrote %s\n", path.c_str());
}

int main(int argc, char** argv) { return example::run(argc, argv, run_mandelbrot); }
