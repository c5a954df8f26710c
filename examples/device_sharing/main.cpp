// A kernel computes a ribbon's vertices on the application's own WebGPU device, and its render pass draws them from the
// same memory.
//
//   device_sharing [OUTPUT.png]
#include <cubelet/cubelet.hpp>
#include <cubelet/interop/webgpu.hpp>

#include <cstdio>
#include <numbers>

#include "../support/image.hpp"
#include "renderer.hpp"

using namespace cubelet;

constexpr std::uint32_t kSegments = 1000;
constexpr std::uint32_t kVertices = 2 * (kSegments + 1);
constexpr float kRadius = 0.65F;
constexpr float kSwing = 0.2F;
constexpr float kHalfWidth = 0.05F;

// Even vertices lie on the inner edge of a wavy ring, and odd ones on its outer edge.
const Kernel ribbon("ribbon", [](Out<Vector<float>> vertices, F32 waves) {
  const Index i = absolute_pos();
  const F32 angle = cast<float>(i / 2) * (2 * std::numbers::pi / kSegments);
  const F32 wave = cos(angle * waves);
  const F32 radius = kRadius + kSwing * wave + select(i % 2 == 0, F32{-kHalfWidth}, F32{kHalfWidth});
  vertices[i] = make_vector(radius * cos(angle), radius * sin(angle), (1 + wave) / 2, (1 - wave) / 2);
});

enum Channel { kRed, kGreen, kBlue };

// A channel of the pixel at `x` on the x axis.
int at(const std::vector<std::uint8_t>& picture, float x, Channel channel) {
  constexpr std::uint32_t kMiddle = Renderer::kSide / 2;
  return picture[(kMiddle * Renderer::kSide + static_cast<std::uint32_t>(kMiddle * (1 + x))) * Renderer::kChannels +
                 channel];
}

int main(int argc, char** argv) try {
  const Renderer renderer;
  const Device device =
      webgpu::adopt({renderer.instance.get(), renderer.adapter.get(), renderer.device.get(), renderer.queue.get()});

  const Buffer<float> vertices = device.empty<float>(kVertices * Renderer::kVertexFloats);
  device.launch(ribbon, Grid::cover(kVertices), vertices.vectorized(Renderer::kVertexFloats), 7.0F);

  // The launch goes onto the queue ahead of the render pass. Nothing waits, and nothing is copied.
  webgpu::flush(device);
  const webgpu::BufferRange shared = webgpu::export_buffer(device, vertices);
  const std::vector<std::uint8_t> picture = renderer.draw(shared.buffer, shared.offset, kVertices);

  const char* path = argc > 1 ? argv[1] : "device_sharing.png";
  example::write_png(path, {Renderer::kSide, Renderer::kSide, picture});
  // An odd number of waves puts a magenta crest on the right and a cyan trough on the left, around a black middle.
  const bool right = at(picture, kRadius + kSwing, kRed) > 250 && at(picture, kSwing - kRadius, kGreen) > 250 &&
                     at(picture, 0, kBlue) == 0;
  std::printf("drew %s on %s: %s\n", path, device.properties().name.c_str(), right ? "right" : "wrong");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
