// A WebGPU device with what it was made from, its limits and its features, and the catching of its errors.
#pragma once

#include <cubelet/ir/error.hpp>
#include <cubelet/ir/properties.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "backends/webgpu/api.hpp"

namespace cubelet::webgpu {

struct AdapterInfo {
  std::string name;
  DeviceKind kind;
  WGPUBackendType graphics_api;
  std::uint32_t vendor;
};

AdapterInfo info_of(WGPUAdapter adapter);

/// "vulkan", "metal" or "dx12".
std::string_view name_of(WGPUBackendType graphics_api);

/// Whether a validation error says that memory ran out, which is how wgpu-native reports a failed allocation.
bool blames_memory(std::string_view refusal);

class Context {
 public:
  Context(Owned<WGPUInstance> instance, Owned<WGPUAdapter> adapter, Owned<WGPUDevice> device, Owned<WGPUQueue> queue);

  [[nodiscard]] WGPUInstance instance() const { return instance_.get(); }
  [[nodiscard]] WGPUAdapter adapter() const { return adapter_.get(); }
  [[nodiscard]] WGPUDevice device() const { return device_.get(); }
  [[nodiscard]] WGPUQueue queue() const { return queue_.get(); }

  /// Those that the device was created with, which may be less than its adapter's.
  [[nodiscard]] const WGPULimits& limits() const { return limits_; }
  [[nodiscard]] std::uint32_t push_constant_bytes() const { return push_constant_bytes_; }
  [[nodiscard]] bool has(std::uint32_t feature) const;

  /// Held for all work on the device. Error scopes are the device's, so every Context over it has the same mutex.
  [[nodiscard]] std::mutex& mutex() const { return *mutex_; }

  /// Runs WebGPU calls, and returns their first error. `kind` is its kind unless memory ran out.
  template <class Calls>
  [[nodiscard]] std::optional<Error> attempt(ErrorKind kind, std::string_view what, Calls calls) const {
    push_scopes();
    calls();
    return pop_scopes(kind, what);
  }

  /// The same, but it throws.
  template <class Calls>
  void require(ErrorKind kind, std::string_view what, Calls calls) const {
    if (auto error = attempt(kind, what, calls)) throw std::move(*error);
  }

  /// Throws if the device is lost. wgpu-native ends the process when work is submitted to one that is.
  void require_alive() const;

  [[nodiscard]] Owned<WGPUBuffer> create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const;

 private:
  void push_scopes() const;
  [[nodiscard]] std::optional<Error> pop_scopes(ErrorKind kind, std::string_view what) const;

  Owned<WGPUInstance> instance_;
  Owned<WGPUAdapter> adapter_;
  Owned<WGPUDevice> device_;
  Owned<WGPUQueue> queue_;
  WGPULimits limits_{};
  std::uint32_t push_constant_bytes_ = 0;
  std::shared_ptr<std::mutex> mutex_;
  mutable bool lost_ = false;
};

}  // namespace cubelet::webgpu
