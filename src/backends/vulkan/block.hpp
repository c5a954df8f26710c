// A VkBuffer and the memory behind it.
#pragma once

#include <cstddef>

#include "backends/vulkan/context.hpp"
#include "backends/vulkan/hazards.hpp"
#include "ir/rounding.hpp"

namespace cubelet::vulkan {

/// Kernels that emulate narrow types touch the whole word around a byte, and Vulkan fills buffers by words.
inline constexpr std::uint64_t kWordBytes = 4;
/// A kernel's accesses assume that a descriptor's range starts on a multiple of this.
inline constexpr std::uint64_t kWidestAccess = 16;

struct Block {
  VkBuffer buffer = VK_NULL_HANDLE;
  std::uint64_t bytes = 0;
  VkBufferUsageFlags usage = 0;
  VkDeviceAddress address = 0;      // Where kernels take buffers by address.
  std::uint64_t origin = 0;         // Where hazards take it to start: the same for every block over `buffer`.
  std::byte* mapped = nullptr;      // Of a block on the host.
  std::uint64_t mapped_offset = 0;  // The byte of the buffer that is at `mapped`.

  // Either the first two, or what an application gave to keep its own buffer alive.
  Owned<VkDeviceMemory> own_memory;
  Owned<VkBuffer> own_buffer;
  std::shared_ptr<const void> owner;

  [[nodiscard]] Use use(std::uint64_t begin, std::uint64_t end, bool writes) const {
    return {origin + begin, origin + end, writes};
  }
};

/// The usage that kernels and copies need of a buffer.
VkBufferUsageFlags required_usage(const Context& context);

/// Device memory for kernels, which an application can also draw from.
std::shared_ptr<Block> device_block(const Context& context, std::uint64_t bytes);

/// Mapped, coherent memory for transfers and uniform blocks, which the host caches if it can.
std::shared_ptr<Block> host_block(const Context& context, std::uint64_t bytes);

/// The same with `bytes` from an address that is a multiple of `alignment`, which a mapping need not be.
std::shared_ptr<Block> aligned_host_block(const Context& context, std::uint64_t bytes, std::uint64_t alignment);

/// An application's buffer, which has `required_usage`.
std::shared_ptr<Block> borrowed_block(const Context& context, VkBuffer buffer, std::uint64_t bytes,
                                      VkBufferUsageFlags usage);

}  // namespace cubelet::vulkan
