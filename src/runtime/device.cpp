// Device's functions, but for opening and launching.
#include <algorithm>

#include "ir/fail.hpp"
#include "runtime/device_access.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/recording.hpp"
#include "runtime/streams/current.hpp"
#include "runtime/transfers.hpp"

namespace cubelet {

using detail::Internals;
using detail::Region;

namespace {

std::uint64_t bytes_of(const detail::DeviceState& device, std::size_t element_bytes, std::size_t count) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 60U;  // Leaves room to round sizes up.
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes) || bytes > kMostBytes) {
    fail(ErrorKind::OutOfMemory, "{} cannot allocate {} elements of {} bytes: no device has that much memory",
         device.describe(), count, element_bytes);
  }
  return bytes;
}

}  // namespace

detail::DeviceState& state_of(const Device& device) { return *device.state_; }

std::uint64_t Device::id() const { return state_->id; }

const DeviceProperties& Device::properties() const { return state_->properties; }

Stats Device::stats() const {
  const runtime::Counters& counters = state_->counters;
  const runtime::Pool::Figures memory = state_->pool.figures();
  const std::uint64_t launches = counters.launches.get();
  return {.launches = launches,
          .compilations = counters.compilations,
          .disk_hits = counters.disk_hits,
          .memory_hits = launches - std::min<std::uint64_t>(counters.cold_launches, launches),
          .tunings = counters.tunings,
          .uploaded_bytes = counters.uploaded_bytes,
          .downloaded_bytes = counters.downloaded_bytes,
          .used_bytes = memory.used,
          .reserved_bytes = memory.reserved,
          .peak_used_bytes = memory.peak_used,
          .peak_reserved_bytes = memory.peak_reserved};
}

void Device::reset_stats() const {
  runtime::Counters& counters = state_->counters;
  for (auto* counter : {&counters.cold_launches, &counters.compilations, &counters.disk_hits, &counters.tunings,
                        &counters.uploaded_bytes, &counters.downloaded_bytes}) {
    *counter = 0;
  }
  counters.launches.reset();
  state_->pool.reset_peaks();
}

void Device::sync() const {
  runtime::refuse_if_recording(*state_, "a sync");
  state_->lanes.sync_all();
}

void Device::trim() const {
  state_->require_usable();
  state_->pool.trim();
}

void Device::set_memory_limit(std::uint64_t bytes) const {
  state_->require_usable();
  state_->pool.set_limit(bytes);
}

Region Device::allocate(DType dtype, std::size_t element_bytes, std::size_t count) const {
  if (element_bytes == 0) fail(ErrorKind::InvalidArgument, "a buffer cannot have elements of {}", name_of(dtype));
  return {std::make_shared<detail::Block>(state_, bytes_of(*state_, element_bytes, count)), 0, count,
          static_cast<std::uint32_t>(element_bytes), dtype};
}

Region Device::allocate_host(std::size_t element_bytes, std::size_t count) const {
  const std::uint64_t bytes = std::max(bytes_of(*state_, element_bytes, count), runtime::Allocation::kAlignment);
  return {std::make_shared<detail::Block>(state_, state_->backend().allocate_host(bytes)), 0, count,
          static_cast<std::uint32_t>(element_bytes)};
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
  const Region& from = region_of(source);
  const Region& to = region_of(target);
  // It is enough that one of them is this device's.
  const auto is_own = [&](const Region& region) { return region.block && region.block->device == state_; };
  if (!from.block || !is_own(to)) state_->require_own(from, "the source of a copy");
  if (!to.block) state_->require_own(to, "the target of a copy");
  from.require_type(to.dtype, to.element_bytes);
  if (from.count != to.count) {
    fail(ErrorKind::InvalidArgument, "a copy's source has {} elements and its target {}. Slice the longer one.",
         from.count, to.count);
  }
  runtime::copy(from, to);
}

namespace runtime {

Device make_device(std::unique_ptr<Backend> backend, passes::Options options) {
  return make_configured_device(std::move(backend), current_config(), std::move(options));
}

Device make_configured_device(std::unique_ptr<Backend> backend, Config config, passes::Options options) {
  const auto destroy = [](detail::DeviceState* state) {
    if (!state->is_orphaned()) std::default_delete<detail::DeviceState>()(state);
  };
  auto state = std::make_unique<detail::DeviceState>(std::move(backend), std::move(options), std::move(config));
  return Internals::make<Device>(std::shared_ptr<detail::DeviceState>(state.release(), destroy));
}

Backend& backend_of(const Device& device) { return state_of(device).backend(); }

Buffer<Any> make_buffer(const Device& device, std::unique_ptr<Allocation> allocation, DType dtype, std::size_t size) {
  detail::DeviceState& state = state_of(device);
  auto block = std::make_shared<detail::Block>(state.shared_from_this(), std::move(allocation));
  state.lanes.lend(current_lane(state), block->history);
  return Internals::make<Buffer<Any>>(
      Region{std::move(block), 0, size, static_cast<std::uint32_t>(size_of(dtype)), dtype});
}

Range range_of(const Device& device, const Buffer<Any>& buffer) {
  detail::DeviceState& state = state_of(device);
  state.require_own(region_of(buffer), "the buffer");
  refuse_if_recording(state, "the export of a buffer");
  state.lanes.lend(current_lane(state), region_of(buffer).block->history);
  return range_of(region_of(buffer));
}

Stream make_stream(const Device& device, std::unique_ptr<CommandQueue> queue) {
  detail::DeviceState& state = state_of(device);
  return Internals::make<Stream>(
      std::make_shared<detail::StreamState>(state.shared_from_this(), state.lanes.borrow(std::move(queue))));
}

CommandQueue& queue_of(const Stream& stream) { return state_of(stream).lane.queue(); }

}  // namespace runtime
}  // namespace cubelet
