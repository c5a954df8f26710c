// An application's own use of WebGPU, with no optional feature and the default limits.
#pragma once

#include <cubelet/cubelet.hpp>
#include <cubelet/interop/webgpu.hpp>

#include "backends/webgpu/backend.hpp"
#include "runtime/device_access.hpp"

namespace cubelet::test {

class Application {
 public:
  Application();

  [[nodiscard]] webgpu::Setup setup() const { return {instance_.get(), adapter_.get(), device_.get(), queue_.get()}; }
  [[nodiscard]] webgpu::Owned<WGPUBuffer> create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const;

 private:
  webgpu::Owned<WGPUInstance> instance_;
  webgpu::Owned<WGPUAdapter> adapter_;
  webgpu::Owned<WGPUDevice> device_;
  webgpu::Owned<WGPUQueue> queue_;
};

/// Reads words by a submission of its own.
std::vector<std::uint32_t> read_words(const webgpu::Setup& setup, const webgpu::BufferRange& range);

inline webgpu::Backend& backend_of(const Device& device) {
  return dynamic_cast<webgpu::Backend&>(runtime::backend_of(device));
}

/// y[i] = x[i] + step
extern const Kernel<void(In<std::uint32_t>, Out<std::uint32_t>, U32)> add;

}  // namespace cubelet::test
