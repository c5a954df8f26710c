// A WebGPU device with what it was made from, its limits and its features, and the catching of its errors.
#pragma once

#include <cubelet/ir/error.hpp>
#include <cubelet/ir/properties.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/webgpu/api.hpp"

namespace cubelet::webgpu {

struct AdapterInfo {
  std::string name;
  DeviceKind kind;
  WGPUBackendType graphics_api;
  std::uint32_t vendor;
  std::uint32_t model;  // Among the vendor's.
  std::string driver;   // With its version.
};

AdapterInfo info_of(WGPUAdapter adapter);

/// The places of the adapters to list, so that a GPU with two drivers is there once.
std::vector<std::size_t> distinct_adapters(std::span<const AdapterInfo> adapters);

/// "vulkan", "metal" or "dx12".
std::string_view name_of(WGPUBackendType graphics_api);

/// Whether a validation error says that memory ran out, which is how wgpu-native reports a failed allocation.
bool blames_memory(std::string_view refusal);

/// What a device has cost so far.
struct Counts {
  std::uint64_t dispatches = 0;
  std::uint64_t submissions = 0;
  std::uint64_t waits = 0;
  std::uint64_t buffers = 0;
  std::uint64_t bind_groups = 0;
  std::uint64_t pipelines = 0;
};

/// On a context's mutex.
using Lock = std::unique_lock<std::mutex>;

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
  /// The length of a timestamp's tick, or 0 if the device has no timestamps.
  [[nodiscard]] double tick_seconds() const { return tick_seconds_; }

  /// Held for all of the functions below. Error scopes are the device's, so every Context over it has the same mutex.
  [[nodiscard]] std::mutex& mutex() const { return shared_->mutex; }
  [[nodiscard]] Counts& counts() const { return counts_; }

  /// Runs WebGPU calls, and returns their first error. `kind` is its kind unless memory ran out. A scope keeps only one
  /// error, so they run again if it has caught that of another thread's `Compilation`.
  template <class Calls>
  [[nodiscard]] std::optional<Error> attempt(ErrorKind kind, std::string_view what, Calls calls) const {
    Caught caught;
    do {
      push_scopes();
      calls();
      caught = pop_scopes();
    } while (caught.is_stray);
    return error_of(caught, kind, what);
  }
  /// For calls that cannot run twice. A stray error would hide theirs, so they must be on what has been checked before.
  template <class Calls>
  [[nodiscard]] std::optional<Error> attempt_once(ErrorKind kind, std::string_view what, Calls calls) const {
    push_scopes();
    calls();
    return error_of(pop_scopes(), kind, what);
  }
  /// As `attempt`, but it throws.
  template <class Calls>
  void require(ErrorKind kind, std::string_view what, Calls calls) const {
    if (auto error = attempt(kind, what, calls)) throw std::move(*error);
  }

  /// Lets go of the lock while it lives, so that a thread can create a shader module and a pipeline. Their errors go to
  /// whichever scope is innermost just then, and are discarded there. They must have labels, by which that scope knows
  /// them; those that are made under the lock must have none.
  class Compilation {
   public:
    Compilation(const Context& context, Lock& lock);
    Compilation(const Compilation&) = delete;
    Compilation& operator=(const Compilation&) = delete;
    ~Compilation();

   private:
    const Context& context_;
    Lock& lock_;
  };

  /// Asks the device. wgpu-native ends the process when work is submitted to one that is lost.
  [[nodiscard]] bool is_alive() const;
  [[nodiscard]] bool is_known_lost() const { return shared_->lost; }
  [[nodiscard]] Error loss() const;
  void require_alive() const {
    if (!is_alive()) throw loss();
  }

  [[nodiscard]] Owned<WGPUBuffer> create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const {
    return create_buffer({.usage = usage, .size = bytes});
  }
  [[nodiscard]] Owned<WGPUBuffer> create_buffer(const WGPUBufferDescriptor& descriptor) const;

 private:
  /// What all contexts over one device have in common.
  struct Shared {
    std::mutex mutex;
    int compilations = 0;  // While there are any, a pair of scopes lies under all others.
    bool lost = false;
  };
  struct Caught {
    bool exhausted = false;
    bool is_stray = false;
    std::optional<std::string> refusal;
  };

  static std::shared_ptr<Shared> shared_by(WGPUDevice device);
  void push_scopes() const;
  [[nodiscard]] Caught pop_scopes() const;
  [[nodiscard]] std::optional<Error> error_of(const Caught& caught, ErrorKind kind, std::string_view what) const;

  Owned<WGPUInstance> instance_;
  Owned<WGPUAdapter> adapter_;
  Owned<WGPUDevice> device_;
  Owned<WGPUQueue> queue_;
  WGPULimits limits_{};
  std::uint32_t push_constant_bytes_ = 0;
  double tick_seconds_ = 0;
  std::shared_ptr<Shared> shared_;
  mutable Counts counts_;
};

}  // namespace cubelet::webgpu
