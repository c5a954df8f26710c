// What the handles of one kernel share.
#pragma once

#include <cubelet/runtime/kernel.hpp>

#include <atomic>
#include <mutex>
#include <vector>

namespace cubelet::detail {

class DeviceState;

/// Compiled code belongs to the devices, so that it goes with whichever of the two goes first.
class KernelState {
 public:
  KernelState(std::string name, KernelOptions options);
  KernelState(const KernelState&) = delete;
  KernelState& operator=(const KernelState&) = delete;
  ~KernelState();

  /// Notes that `device` has code of this kernel.
  void add_device(const std::shared_ptr<DeviceState>& device);

  const std::uint64_t id;
  const std::string name;
  const KernelOptions options;
  std::recursive_mutex tracing;  // So that the body never runs in two threads at once.
  std::atomic<bool> warned{false};

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<DeviceState>> devices_;
};

}  // namespace cubelet::detail
