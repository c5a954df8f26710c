// Slices, transfers and fills.
#include <algorithm>
#include <cstring>

#include "ir/fail.hpp"
#include "runtime/device_state.hpp"

namespace cubelet::detail {
namespace {

std::string describe_elements(DType dtype, std::size_t bytes) {
  return dtype == DType::None ? fmt::format("structs of {} bytes", bytes) : std::string(name_of(dtype));
}

runtime::Range own_range(const Region& region) {
  return {region.block->allocation.get(), region.offset, region.bytes()};
}

void require_host_bytes(const Region& region, std::uint64_t host_bytes, std::string_view transfer) {
  if (host_bytes == region.bytes()) return;
  fail(ErrorKind::InvalidArgument, "{} has {} bytes on the host, and the buffer's {} elements take {}", transfer,
       host_bytes, region.count, region.bytes());
}

/// The longest pattern that back ends fill with which makes up `element`, or nothing if there is none.
std::span<const std::byte> repeating_pattern(std::span<const std::byte> element) {
  for (const std::size_t period : {4U, 2U, 1U}) {
    if (element.size() % period == 0 &&
        std::memcmp(element.data(), element.data() + period, element.size() - period) == 0) {
      return element.first(period);
    }
  }
  return {};
}

/// Uploads some elements, and then doubles them on the device.
void fill_by_copying(runtime::Backend& backend, runtime::Range target, std::span<const std::byte> element) {
  constexpr std::uint64_t kSeedElements = 4096;
  std::vector<std::byte> seed(std::min(target.bytes, kSeedElements * element.size()));
  for (std::size_t at = 0; at < seed.size(); at += element.size())
    std::memcpy(&seed[at], element.data(), element.size());
  backend.upload(seed.data(), {target.allocation, target.offset, seed.size()});
  for (std::uint64_t done = seed.size(); done < target.bytes; done *= 2) {
    const std::uint64_t bytes = std::min(done, target.bytes - done);
    backend.copy({target.allocation, target.offset, bytes}, {target.allocation, target.offset + done, bytes});
  }
}

}  // namespace

Region Region::slice(std::size_t begin, std::size_t length) const {
  if (begin > count || length > count - begin) {
    fail(ErrorKind::InvalidArgument, "a slice of {} elements from {} is out of range for a buffer of {}", length, begin,
         count);
  }
  return {block, offset + std::uint64_t{begin} * element_bytes, length, element_bytes, dtype};
}

void Region::upload(const void* source, std::uint64_t host_bytes) const {
  require_host_bytes(*this, host_bytes, "an upload");
  if (count != 0) block->device->backend().upload(source, own_range(*this));
}

void Region::download(void* target, std::uint64_t host_bytes) const {
  require_host_bytes(*this, host_bytes, "a download");
  if (!block) return;
  DeviceState& device = *block->device;
  if (count == 0) return device.sync();
  device.backend().download(own_range(*this), target);
  device.log.drain(device.backend());
}

void Region::fill(const void* element) const {
  if (count == 0) return;
  runtime::Backend& backend = block->device->backend();
  const std::span bytes(static_cast<const std::byte*>(element), element_bytes);
  const std::span<const std::byte> pattern = repeating_pattern(bytes);
  if (pattern.empty()) return fill_by_copying(backend, own_range(*this), bytes);
  backend.fill(own_range(*this), pattern);
}

void Region::require_type(DType wanted, std::size_t wanted_bytes) const {
  if (dtype == wanted && element_bytes == wanted_bytes) return;
  fail(ErrorKind::InvalidArgument, "a buffer of {} is used as one of {}", describe_elements(dtype, element_bytes),
       describe_elements(wanted, wanted_bytes));
}

Device BufferBase::device() const {
  if (!region_.block) fail(ErrorKind::InvalidArgument, "this buffer has no device: it was made by default");
  return Internals::make<Device>(region_.block->device);
}

}  // namespace cubelet::detail
