// The application: a small off-screen renderer in plain WebGPU, which knows nothing of Cubelet.
#pragma once

#include <webgpu.h>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

/// Owns one reference to a WebGPU object.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

class Renderer {
 public:
  static constexpr std::uint32_t kSide = 512;
  /// A pixel is a byte each of red, green, blue and alpha.
  static constexpr std::uint32_t kChannels = 4;
  /// A vertex is x and y, from -1 to 1, and then red and green.
  static constexpr std::uint32_t kVertexFloats = 4;

  Renderer();

  /// Draws a strip of triangles on black, and returns the picture's rows from the top down.
  [[nodiscard]] std::vector<std::uint8_t> draw(WGPUBuffer vertices, std::uint64_t offset, std::uint32_t count) const;

  const Owned<WGPUInstance> instance;
  const Owned<WGPUAdapter> adapter;
  const Owned<WGPUDevice> device;
  const Owned<WGPUQueue> queue;

 private:
  const Owned<WGPURenderPipeline> pipeline_;
};
