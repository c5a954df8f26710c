// Memory on the card, pinned memory on the host, and the application's.
#pragma once

#include "backends/cuda/context.hpp"
#include "runtime/queue.hpp"

namespace cubelet::cuda {

/// The card and the host share one address space, so an address says where memory is.
class Memory final : public runtime::Allocation {
 public:
  enum class Kind : std::uint8_t { Device, Pinned, Borrowed };

  Memory(const Context& context, Kind kind, CUdeviceptr address, std::shared_ptr<const void> owner = {})
      : context_(context), kind_(kind), address_(address), owner_(std::move(owner)) {}
  ~Memory() override;

  [[nodiscard]] std::byte* host_address() const override;
  [[nodiscard]] std::uint64_t origin() const override { return address_; }

 private:
  const Context& context_;
  Kind kind_;
  CUdeviceptr address_;
  std::shared_ptr<const void> owner_;
};

inline CUdeviceptr address_of(const runtime::Range& range) {
  return static_cast<const Memory*>(range.allocation)->origin() + range.offset;
}

std::unique_ptr<Memory> device_memory(const Context& context, std::uint64_t bytes);
std::unique_ptr<Memory> pinned_memory(const Context& context, std::uint64_t bytes);

}  // namespace cubelet::cuda
