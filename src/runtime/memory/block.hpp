// The memory behind a buffer and its slices.
#pragma once

#include "runtime/device_state.hpp"

namespace cubelet::detail {

/// It keeps its device open.
struct Block {
  /// From the pool, for the thread's current stream.
  Block(std::shared_ptr<DeviceState> owner, std::uint64_t bytes);
  /// Over pinned memory, or over the application's.
  Block(std::shared_ptr<DeviceState> owner, std::unique_ptr<runtime::Allocation> memory);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  const std::shared_ptr<DeviceState> device;
  runtime::History history;  // The device's lanes guard it.
  runtime::Allocation* allocation = nullptr;
  std::uint64_t offset = 0;        // In the allocation: a multiple of its alignment.
  const void* identity = nullptr;  // These two are as an allocation's, for the block's first byte.
  std::uint64_t origin = 0;

 private:
  runtime::Span* span_ = nullptr;
  std::unique_ptr<runtime::Allocation> own_;
};

}  // namespace cubelet::detail

namespace cubelet::runtime {

/// `region` has a block.
inline Range range_of(const detail::Region& region) {
  return {region.block->allocation, region.block->offset + region.offset, region.bytes()};
}

/// Whether two regions, which have blocks, share a byte; and whether they share all.
inline bool overlap(const detail::Region& a, const detail::Region& b) {
  if (a.block->identity != b.block->identity || a.count == 0 || b.count == 0) return false;
  const std::uint64_t first = a.block->origin + a.offset;
  const std::uint64_t second = b.block->origin + b.offset;
  return first < second + b.bytes() && second < first + a.bytes();
}
inline bool coincide(const detail::Region& a, const detail::Region& b) {
  return overlap(a, b) && a.block->origin + a.offset == b.block->origin + b.offset && a.bytes() == b.bytes();
}

/// New memory from the pool for elements like those of `model`.
detail::Region allocate_like(detail::DeviceState& device, const detail::Region& model);

}  // namespace cubelet::runtime
