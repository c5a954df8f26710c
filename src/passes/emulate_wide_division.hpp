// Division of 64-bit integers in software, for a driver that gets shaders with its own wrong.
#pragma once

#include <cubelet/ir/properties.hpp>

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// Rewrites each 64-bit integer Div and Rem as a 32-bit one where the operands fit, and else as long division.
ir::Kernel emulate_wide_division(const ir::Kernel& kernel, const DeviceProperties& properties);

}  // namespace cubelet::passes
