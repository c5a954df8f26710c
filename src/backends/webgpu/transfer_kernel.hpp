// The kernels that copy and fill where WebGPU's commands cannot: off its 4-byte grid, within one buffer, or not with 0.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::webgpu {

inline constexpr std::uint32_t kTransferUnits = 256;

/// Each unit writes `chunk` bytes of buffer 0, which is aligned to that: 1 or 16. Scalar 0 is the number of chunks.
/// The bytes come from buffer 1, which is aligned to `source_alignment`, or if that is 0 they repeat the u32 scalar 1.
ir::Kernel transfer_kernel(std::uint32_t chunk, std::uint32_t source_alignment);

}  // namespace cubelet::webgpu
