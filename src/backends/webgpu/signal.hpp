// How one of WebGPU's callbacks tells its status.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace cubelet::webgpu {

/// A callback runs once, in whichever thread polls or submits next. That may be the application's, after the Cubelet
/// device is gone, so the callback has a share in the status.
class Signal {
 public:
  /// The user data for one callback, which passes it to `raise`.
  [[nodiscard]] void* lend() {
    status_ = std::make_shared<std::atomic<std::uint32_t>>(0);
    return std::make_unique<Status>(status_).release();
  }
  static void raise(void* lent, std::uint32_t status) {
    const std::unique_ptr<Status> share(static_cast<Status*>(lent));
    **share = status;
  }

  [[nodiscard]] bool is_pending() const { return status_ && *status_ == 0; }
  [[nodiscard]] bool is(std::uint32_t status) const { return status_ && *status_ == status; }

 private:
  using Status = std::shared_ptr<std::atomic<std::uint32_t>>;

  Status status_;
};

}  // namespace cubelet::webgpu
