// A kernel's identity, and the release of its code.
#include "runtime/kernel_state.hpp"

#include "runtime/device_state.hpp"

namespace cubelet::detail {
namespace {

std::uint64_t next_kernel_id() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

}  // namespace

KernelState::KernelState(std::string name, KernelOptions options)
    : id(next_kernel_id()), name(std::move(name)), options(options) {}

KernelState::~KernelState() {
  for (const auto& weak : devices_) {
    if (const auto device = weak.lock(); device && !device->is_orphaned()) device->kernels.forget(id);
  }
}

void KernelState::add_device(const std::shared_ptr<DeviceState>& device) {
  const std::lock_guard lock(mutex_);
  std::erase_if(devices_, [&](const auto& known) {
    return known.expired() || (!known.owner_before(device) && !device.owner_before(known));
  });
  devices_.push_back(device);
}

std::shared_ptr<KernelState> make_kernel(std::string name, KernelOptions options) {
  return std::make_shared<KernelState>(std::move(name), options);
}

const std::string& name_of(const KernelState& kernel) { return kernel.name; }

}  // namespace cubelet::detail
