// Finds the float results that must be hidden from the driver's optimiser. WGSL has no way to forbid contraction or
// reassociation, and drivers do both, but neither reaches through an integer operation with a run-time operand.
#pragma once

#include <vector>

#include "ir/kernel.hpp"

namespace cubelet::wgsl {

/// For each instruction, whether a driver could change the kernel's meaning by merging it with one that uses it.
std::vector<bool> results_to_hide(const ir::Kernel& kernel);

}  // namespace cubelet::wgsl
