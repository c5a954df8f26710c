// State that the child of a fork starts afresh, because its locks may be held by threads that the child does not have.
#pragma once

#include <atomic>
#include <memory>

#include "os/os.hpp"

namespace cubelet::cpu {

template <class State>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    Version* version = current_.load();
    if (version != nullptr && version->generation == os::fork_generation()) delete version;
  }

  State& get() {
    Version* version = current_.load(std::memory_order_acquire);
    if (version != nullptr && version->generation == os::fork_generation()) return version->state;
    auto fresh = std::make_unique<Version>();
    fresh->inherited = version;
    return current_.compare_exchange_strong(version, fresh.get()) ? fresh.release()->state : version->state;
  }

 private:
  struct Version {
    std::uint32_t generation = os::fork_generation();
    const Version* inherited = nullptr;  // It may be in the middle of a change, so it is never used or destroyed.
    State state;
  };

  std::atomic<Version*> current_{nullptr};
};

}  // namespace cubelet::cpu
