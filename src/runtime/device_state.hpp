// What the handles of one device share.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <atomic>

#include "os/os.hpp"
#include "runtime/backend.hpp"
#include "runtime/config.hpp"
#include "runtime/kernel_cache.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/streams/lanes.hpp"

namespace cubelet::runtime {

class Store;
class Timeline;

/// A count that the thread which made it raises with no locked instruction. One of those waits for the commands that a
/// driver has just written, and so costs a launch more than its checks do.
class LaunchCount {
 public:
  void add(std::uint64_t count) {
    if (owner_ == &thread_mark_) {
      own_.store(own_.load(std::memory_order_relaxed) + count, std::memory_order_relaxed);
    } else {
      others_ += count;
    }
  }
  [[nodiscard]] std::uint64_t get() const {
    const std::uint64_t before = before_reset_;
    return own_ + others_ - before;
  }
  void reset() { before_reset_ = own_ + others_; }

 private:
  static inline constinit thread_local char thread_mark_ = 0;

  const char* owner_ = &thread_mark_;
  std::atomic<std::uint64_t> own_{0};
  std::atomic<std::uint64_t> others_{0};
  std::atomic<std::uint64_t> before_reset_{0};
};

struct Counters {
  using Counter = std::atomic<std::uint64_t>;

  LaunchCount launches;
  Counter cold_launches{0};  // Those that had to wait for their code.
  Counter compilations{0};
  Counter disk_hits{0};
  Counter tunings{0};
  Counter uploaded_bytes{0};
  Counter downloaded_bytes{0};
};

}  // namespace cubelet::runtime

namespace cubelet::detail {

/// Lets go of what an owning pointer has, and does not release it. See `DeviceState::is_orphaned`.
template <class Owner>
void abandon(Owner owner) {
  std::ignore = std::make_unique<Owner>(std::move(owner)).release();
}

class DeviceState : public std::enable_shared_from_this<DeviceState> {
 public:
  DeviceState(std::unique_ptr<runtime::Backend> backend, passes::Options options, runtime::Config settings);
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;
  ~DeviceState();

  /// These two throw if this process is a fork of the one that opened a GPU.
  void require_usable() const {
    if (is_orphaned()) fail_orphaned();
  }
  [[nodiscard]] runtime::Backend& backend() const {
    require_usable();
    return *backend_;
  }

  /// After a fork, a driver's threads are gone and its handles are the parent's, so they must not even be released.
  [[nodiscard]] bool is_orphaned() const { return !runs_on_host && os::fork_generation() != generation_; }

  /// How messages refer to it, such as "cuda device 2 (NVIDIA H100)".
  [[nodiscard]] std::string describe() const;

  /// Throws unless a region is this device's. `role` says what it is to the caller.
  void require_own(const Region& region, std::string_view role) const;

 private:
  [[noreturn]] void fail_orphaned() const;

  std::unique_ptr<runtime::Backend> backend_;  // Before all that it made, so that it goes last.
  std::uint32_t generation_ = os::fork_generation();

 public:
  const std::uint64_t id;
  const DeviceProperties& properties;
  /// Whether it has no driver, and has done its work when the call that asked for it returns.
  const bool runs_on_host;
  const passes::Options pass_options;
  const runtime::Config config;
  runtime::Counters counters;
  runtime::Lanes lanes;
  runtime::Pool pool;
  runtime::KernelCache kernels;
  const std::unique_ptr<runtime::Store> store;
  const std::unique_ptr<runtime::Timeline> timeline;  // Null unless a trace was asked for.
};

}  // namespace cubelet::detail
