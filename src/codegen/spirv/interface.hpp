// How a launch's arguments reach a shader: one block of numbers, and descriptors where buffers have no addresses.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/spirv/features.hpp"
#include "ir/kernel.hpp"

namespace cubelet::spirv {

struct BufferSlot {
  std::uint32_t memory;   // In the kernel.
  std::uint32_t binding;  // Among the launch's buffers.
  bool written;
  std::uint32_t alignment;  // The kernel's buffer starts on the multiple of this at or before the launch's.
  /// Where the block holds the buffer's 64-bit address or, with descriptors, the 32-bit distance in bytes from the
  /// start of the descriptor's range to that of the buffer.
  std::uint32_t offset;
};

struct ScalarSlot {
  std::uint32_t number;  // Among the launch's scalars, or from `passes::kFirstSkewParameter` on, a buffer's skew.
  DType type;
  std::uint32_t offset;  // In the block.
};

/// It has only what the kernel uses. All descriptors are in set 0: first the buffers, in this order, then the block.
struct Interface {
  std::vector<BufferSlot> buffers;
  std::vector<ScalarSlot> scalars;
  std::uint32_t block_bytes = 0;
  bool by_address = false;
  bool block_is_uniform = false;  // It is a uniform buffer, and not push constants.

  [[nodiscard]] std::uint32_t storage_descriptors() const {
    return by_address ? 0 : static_cast<std::uint32_t>(buffers.size());
  }
};

Interface interface_of(const ir::Kernel& kernel, const Features& features);

}  // namespace cubelet::spirv
