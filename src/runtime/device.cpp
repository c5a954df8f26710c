// Device's functions, but for opening and launching.
#include <algorithm>
#include <cstdio>

#include "ir/fail.hpp"
#include "runtime/device_access.hpp"
#include "runtime/device_state.hpp"

namespace cubelet {

using detail::Internals;
using detail::Region;

detail::DeviceState& state_of(const Device& device) { return *device.state_; }

std::uint64_t Device::id() const { return state_->id; }

const DeviceProperties& Device::properties() const { return state_->properties; }

Stats Device::stats() const { return {.launches = state_->launches, .compilations = state_->compilations}; }

void Device::sync() const { state_->sync(); }

Region Device::allocate(DType dtype, std::size_t element_bytes, std::size_t count) const {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 60U;  // Leaves room for back ends to round sizes up.
  constexpr std::uint64_t kFewestBytes = 4;                      // Drivers refuse to allocate nothing.
  if (element_bytes == 0) fail(ErrorKind::InvalidArgument, "a buffer cannot have elements of {}", name_of(dtype));
  if (count > kMostBytes / element_bytes) {
    fail(ErrorKind::OutOfMemory, "{} cannot allocate {} elements of {} bytes: no device has that much memory",
         state_->describe(), count, element_bytes);
  }
  auto allocation = state_->backend().allocate(std::max<std::uint64_t>(count * element_bytes, kFewestBytes));
  return {std::make_shared<detail::Block>(state_, std::move(allocation)), 0, count,
          static_cast<std::uint32_t>(element_bytes), dtype};
}

Buffer<Any> Device::empty(DType dtype, std::size_t count) const {
  return Internals::make<Buffer<Any>>(allocate(dtype, size_of(dtype), count));
}

Buffer<Any> Device::zeros(DType dtype, std::size_t count) const {
  Buffer<Any> buffer = empty(dtype, count);
  const std::array<std::byte, size_of(DType::C128)> zero{};
  region_of(buffer).fill(zero.data());
  return buffer;
}

Buffer<bool> Device::upload(const std::vector<bool>& elements) const {
  const std::vector<std::uint8_t> bytes(elements.begin(), elements.end());
  Buffer<bool> buffer = empty<bool>(bytes.size());
  region_of(buffer).upload(bytes.data(), bytes.size());
  return buffer;
}

void Device::copy(const Buffer<Any>& source, const Buffer<Any>& target) const {
  const runtime::Range from = state_->range_of(region_of(source), "the source of a copy");
  const runtime::Range to = state_->range_of(region_of(target), "the target of a copy");
  region_of(source).require_type(target.dtype(), region_of(target).element_bytes);
  if (source.size() != target.size()) {
    fail(ErrorKind::InvalidArgument, "a copy's source has {} elements and its target {}. Slice the longer one.",
         source.size(), target.size());
  }
  runtime::Backend& backend = state_->backend();
  if (from.bytes == 0 || from == to) return;
  if (!from.overlaps(to)) return backend.copy(from, to);

  const auto between = backend.allocate(from.bytes);
  backend.copy(from, {between.get(), 0, from.bytes});
  backend.copy({between.get(), 0, from.bytes}, to);
}

namespace runtime {
namespace {

/// No sync is left to write the last prints or to throw a failed assertion, and neither may go unseen.
void report_log(detail::DeviceState& device) {
  try {
    device.log.drain(device.backend());
  } catch (const Error& error) {
    std::fprintf(stderr, "cubelet: a device was closed before a sync could throw this: %s\n", error.what());
  }
}

}  // namespace

Device make_device(std::unique_ptr<Backend> backend, passes::Options options) {
  const auto destroy = [](detail::DeviceState* state) {
    if (state->is_orphaned()) return;
    report_log(*state);
    std::default_delete<detail::DeviceState>()(state);
  };
  auto state = std::make_unique<detail::DeviceState>(std::move(backend), std::move(options));
  return Internals::make<Device>(std::shared_ptr<detail::DeviceState>(state.release(), destroy));
}

Backend& backend_of(const Device& device) { return state_of(device).backend(); }

Buffer<Any> make_buffer(const Device& device, std::unique_ptr<Allocation> allocation, DType dtype, std::size_t size) {
  auto block = std::make_shared<detail::Block>(state_of(device).shared_from_this(), std::move(allocation));
  return Internals::make<Buffer<Any>>(
      Region{std::move(block), 0, size, static_cast<std::uint32_t>(size_of(dtype)), dtype});
}

Range range_of(const Device& device, const Buffer<Any>& buffer) {
  return state_of(device).range_of(region_of(buffer), "the buffer");
}

}  // namespace runtime
}  // namespace cubelet
