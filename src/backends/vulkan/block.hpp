// A VkBuffer and the memory behind it.
#pragma once

#include <cstddef>

#include "backends/vulkan/context.hpp"

namespace cubelet::vulkan {

struct Block {
  VkBuffer buffer = VK_NULL_HANDLE;
  std::uint64_t bytes = 0;
  VkBufferUsageFlags usage = 0;
  VkDeviceAddress address = 0;  // Where kernels take buffers by address.
  std::byte* mapped = nullptr;  // Of a block on the host.

  // Either the first two, or what an application gave to keep its own buffer alive.
  Owned<VkDeviceMemory> own_memory;
  Owned<VkBuffer> own_buffer;
  std::shared_ptr<const void> owner;
};

/// The usage that kernels and copies need of a buffer.
VkBufferUsageFlags required_usage(const Context& context);

/// Device memory for kernels, which an application can also draw from.
std::shared_ptr<Block> device_block(const Context& context, std::uint64_t bytes);

/// Mapped, coherent memory for transfers and uniform blocks.
std::shared_ptr<Block> host_block(const Context& context, std::uint64_t bytes);

/// An application's buffer, which has `required_usage`.
std::shared_ptr<Block> borrowed_block(const Context& context, VkBuffer buffer, std::uint64_t bytes,
                                      VkBufferUsageFlags usage);

constexpr std::uint64_t round_down(std::uint64_t bytes, std::uint64_t step) { return bytes / step * step; }
constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t step) { return round_down(bytes + step - 1, step); }

}  // namespace cubelet::vulkan
