// A Gaussian blur of an image file, along rows and then columns. One kernel does both, since its element types, its
// direction and its weights are all chosen at comptime.
//
//   blur INPUT OUTPUT.png [RADIUS]
#include <cubelet/cubelet.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/example.hpp"
#include "support/image.hpp"

using namespace cubelet;
using example::Image;
using example::kChannels;

enum class Along { Rows, Columns };

const Kernel blur("blur", [](In<Vector<Any>> source, Out<Vector<Any>> target, I32 width, I32 height, Along along,
                             const std::vector<float>& weights) {
  const I32 x = cast<int>(absolute_pos_x()), y = cast<int>(absolute_pos_y());
  return_if((x >= width) | (y >= height));
  const int radius = static_cast<int>(weights.size()) / 2;
  auto sum = splat(0.0F, kChannels);
  // A plain loop: it unrolls, and each weight becomes a constant in the code.
  for (int offset = -radius; offset <= radius; ++offset) {
    const I32 neighbour = along == Along::Rows ? y * width + clamp(x + offset, 0, width - 1)
                                               : clamp(y + offset, 0, height - 1) * width + x;
    sum += cast<float>(source[neighbour]) * weights[offset + radius];
  }
  if (is_integer(target.dtype())) sum = round(sum);
  target[y * width + x] = cast(sum, target.dtype());
});

std::vector<float> gaussian_weights(int radius) {
  const float deviation = static_cast<float>(radius) / 2;
  std::vector<float> weights;
  for (int offset = -radius; offset <= radius; ++offset) {
    weights.push_back(std::exp(static_cast<float>(-offset * offset) / (2 * deviation * deviation)));
  }
  const float total = std::reduce(weights.begin(), weights.end());
  for (float& weight : weights) weight /= total;
  return weights;
}

double blurred_on_host(const Image& image, const std::vector<float>& weights, int byte) {
  const int radius = static_cast<int>(weights.size()) / 2;
  const int channel = byte % kChannels, x = byte / kChannels % image.width, y = byte / kChannels / image.width;
  double sum = 0;
  for (int down = -radius; down <= radius; ++down) {
    for (int right = -radius; right <= radius; ++right) {
      const int pixel =
          std::clamp(y + down, 0, image.height - 1) * image.width + std::clamp(x + right, 0, image.width - 1);
      sum += weights[down + radius] * weights[right + radius] * image.bytes[pixel * kChannels + channel];
    }
  }
  return sum;
}

void run_blur(const Device& device, example::Arguments arguments) {
  example::require(arguments.size() == 2 || arguments.size() == 3, "usage: blur INPUT OUTPUT.png [RADIUS]");
  const std::vector<float> weights = gaussian_weights(arguments.size() == 3 ? example::number(arguments[2], 64) : 8);
  const Image input = example::read_image(arguments[0]);

  const Buffer<std::uint8_t> source = device.upload(input.bytes);
  const Buffer<float> halfway = device.empty<float>(source.size());
  const Buffer<std::uint8_t> result = device.empty<std::uint8_t>(source.size());
  const auto pass = [&](const Buffer<Any>& from, const Buffer<Any>& to, Along along) {
    device.launch(blur, Grid::cover({input.width, input.height}, {32, 4}), from.vectorized(kChannels),
                  to.vectorized(kChannels), input.width, input.height, along, weights);
  };
  const auto launch = [&] {
    pass(source, halfway, Along::Rows);
    pass(halfway, result, Along::Columns);
  };

  launch();
  const Image output{input.width, input.height, result.download()};
  constexpr int kSamples = 2000;
  const int count = static_cast<int>(output.bytes.size());
  // The stride is odd, so that it visits every channel.
  for (int byte = 0; byte < count; byte += count / kSamples | 1) {
    example::require(std::abs(output.bytes[byte] - blurred_on_host(input, weights, byte)) < 0.51,
                     "a pixel differs from the host's");
  }
  example::report(device, "blur of " + std::to_string(input.width) + " x " + std::to_string(input.height),
                  example::seconds_per_launch(device, launch), 1.0 * input.width * input.height, " pixels/s");
  example::write_png(arguments[1], output);
  std::printf("Wrote %s\n", arguments[1]);
}

int main(int argc, char** argv) { return example::run(argc, argv, run_blur); }
