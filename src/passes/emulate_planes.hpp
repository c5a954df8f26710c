// Planes for a target that has no subgroups. Each unit is a plane of its own, which needs no barrier and no memory, and
// so works under any control flow.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// Removes every plane operation, position and barrier. The target's planes have a width of 1, and its `is_native`
/// should accept all plane operations, so that they reach this pass whole.
ir::Kernel emulate_planes(const ir::Kernel& kernel);

}  // namespace cubelet::passes
