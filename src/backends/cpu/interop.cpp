// Buffers over the application's memory.
#include <cubelet/interop/cpu.hpp>

#include <bit>

#include "backends/cpu/block.hpp"
#include "ir/fail.hpp"
#include "runtime/device_access.hpp"
#include "runtime/memory/address.hpp"

namespace cubelet::cpu {
namespace {

class Borrowed final : public runtime::Allocation {
 public:
  Borrowed(std::uintptr_t start, std::shared_ptr<const void> owner) : start_(start), owner_(std::move(owner)) {}

  [[nodiscard]] std::byte* host_address() const override { return std::bit_cast<std::byte*>(start_); }

 private:
  std::uintptr_t start_;
  std::shared_ptr<const void> owner_;
};

void require_cpu(const Device& device, std::string_view function) {
  const std::string& backend = device.properties().backend;
  if (backend != "cpu") {
    fail(ErrorKind::InvalidArgument, "cpu::{} takes a cpu device, and this one is {}", function, backend);
  }
}

}  // namespace

void* export_buffer(const Device& device, const Buffer<Any>& buffer) {
  require_cpu(device, "export_buffer");
  return data_of(runtime::range_of(device, buffer));
}

Buffer<Any> import_buffer(const Device& device, void* address, std::size_t count, DType dtype,
                          std::shared_ptr<const void> owner) {
  require_cpu(device, "import_buffer");
  return runtime::import_address(device, address, count, dtype, [&](std::uintptr_t start) {
    return std::make_unique<Borrowed>(start, std::move(owner));
  });
}

}  // namespace cubelet::cpu
