// A fused multiply-add for a driver whose own rounds twice, as Vulkan and WGSL allow.
#pragma once

#include <cubelet/ir/properties.hpp>

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// Rewrites each Fma that is not fast math in exact additions and multiplications. On f32 with f64 at hand the result
/// is always right. Otherwise it is right unless the product overflows, or its low half falls among the subnormals.
ir::Kernel emulate_fma(const ir::Kernel& kernel, const DeviceProperties& properties);

}  // namespace cubelet::passes
