// Cubelet inside an application that owns the Vulkan device: a kernel computes ripples, and the application's own
// compute pass colours them, with no copy and no wait between the two.   vulkan_sharing [picture.png]
#include <cubelet/cubelet.hpp>
#include <cubelet/interop/vulkan.hpp>

#include <cmath>
#include <cstdio>

#include "../support/image.hpp"
#include "application.hpp"

using namespace cubelet;

constexpr int kSide = 256;
constexpr float kWaveNumber = 0.2F;

const Kernel ripples{"ripples", [](Out<float> heights) {
                       const F32 x = cast<float>(absolute_pos() % kSide) - kSide / 2;
                       const F32 y = cast<float>(absolute_pos() / kSide) - kSide / 2;
                       heights[absolute_pos()] = (cos(sqrt(x * x + y * y) * kWaveNumber) + 1) / 2;
                     }};

// The red of a pixel is its height.
bool shows_ripples(std::span<const std::uint32_t> pixels) {
  for (int at = 0; at < kSide * kSide; ++at) {
    const double height = (std::cos(std::hypot(at % kSide - kSide / 2, at / kSide - kSide / 2) * kWaveNumber) + 1) / 2;
    if (std::abs((pixels[at] & 0xFFU) - 255 * height) > 1) return false;
  }
  return true;
}

int main(int argc, char** argv) try {
  Application application(kSide * kSide);
  // This device has no optional features. One that has gives Cubelet its `create_info` too.
  const Device device = vulkan::adopt({.instance = application.instance,
                                       .adapter = application.adapter,
                                       .device = application.device,
                                       .queue = application.queue,
                                       .queue_family = application.queue_family});

  const Buffer<float> heights = device.empty<float>(kSide * kSide);
  device.launch(ripples, Grid::cover(heights.size()), heights);
  vulkan::flush(device);  // What the application submits from here on sees the heights.

  const vulkan::BufferRange range = vulkan::export_buffer(device, heights);
  const std::span<const std::uint32_t> pixels = application.shade({range.buffer, range.offset, range.bytes});

  const char* path = argc > 1 ? argv[1] : "vulkan_sharing.png";
  if (!shows_ripples(pixels)) throw std::runtime_error("the picture is wrong");
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(pixels.data());
  example::write_png(path, {kSide, kSide, {bytes, bytes + pixels.size_bytes()}});
  std::printf("Wrote %s on %s\n", path, device.properties().name.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
