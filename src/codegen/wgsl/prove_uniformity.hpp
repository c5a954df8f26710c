// WGSL takes no promise that a value is uniform, and refuses a barrier under a condition that it cannot prove to be.
// Its one way to make a value uniform is to pass it through workgroup memory.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::wgsl {

/// If some barrier depends on a promise, hands each promised value from unit 0 to the cube. The other units read it by
/// a load from Shared memory that is marked as `input`, which becomes `workgroupUniformLoad`.
ir::Kernel prove_uniformity(const ir::Kernel& kernel);

}  // namespace cubelet::wgsl
