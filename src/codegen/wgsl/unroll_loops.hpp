// WGSL has no hint to unroll, and wgpu adds a 64-bit counter to every loop so that none can run forever. That costs a
// short body as much as its own work, and can keep the driver from unrolling it.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::wgsl {

/// Unrolls innermost loops: as their hints say, or else wholly if that stays small, or else a few turns at a time.
ir::Kernel unroll_loops(const ir::Kernel& kernel);

}  // namespace cubelet::wgsl
