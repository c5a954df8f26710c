// What the handles of one device share.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <atomic>

#include "os/os.hpp"
#include "runtime/backend.hpp"
#include "runtime/device_log.hpp"
#include "runtime/kernel_cache.hpp"

namespace cubelet::detail {

class DeviceState : public std::enable_shared_from_this<DeviceState> {
 public:
  DeviceState(std::unique_ptr<runtime::Backend> backend, passes::Options options);

  /// Throws if this process is a fork of the one that opened a GPU.
  [[nodiscard]] runtime::Backend& backend() const {
    if (is_orphaned()) fail_orphaned();
    return *backend_;
  }

  /// After a fork, a driver's threads are gone and its handles are the parent's, so they must not even be released.
  [[nodiscard]] bool is_orphaned() const { return has_driver_ && os::fork_generation() != generation_; }

  /// How messages refer to it, such as "cuda device 2 (NVIDIA H100)".
  [[nodiscard]] std::string describe() const;

  /// The bytes behind a region, which must be this device's. `role` says what it is to the caller.
  [[nodiscard]] runtime::Range range_of(const Region& region, std::string_view role) const;

  /// Waits for queued work, writes what it printed, and throws its first failure.
  void sync();

 private:
  [[noreturn]] void fail_orphaned() const;

  std::unique_ptr<runtime::Backend> backend_;  // Before all that it made, so that it goes last.
  std::uint32_t generation_ = os::fork_generation();
  bool has_driver_;

 public:
  const std::uint64_t id;
  const DeviceProperties& properties;
  const passes::Options pass_options;
  runtime::KernelCache kernels;
  runtime::DeviceLog log;
  std::atomic<std::uint64_t> launches{0};
  std::atomic<std::uint64_t> compilations{0};
};

/// An allocation, which keeps its device open.
struct Block {
  Block(std::shared_ptr<DeviceState> owner, std::unique_ptr<runtime::Allocation> memory)
      : device(std::move(owner)), allocation(std::move(memory)) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    if (device->is_orphaned()) std::ignore = allocation.release();
  }

  std::shared_ptr<DeviceState> device;
  std::unique_ptr<runtime::Allocation> allocation;
};

}  // namespace cubelet::detail
