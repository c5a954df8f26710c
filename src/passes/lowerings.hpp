// The rewrites that `lower` chooses from. Each takes an instruction whose operands are in `out`, emits one step towards
// the core, and returns the value that stands for it.
#pragma once

#include <cubelet/ir/properties.hpp>

#include "passes/rewriter.hpp"

namespace cubelet::passes {

/// PlaneDim, PlanePos or UnitPosInPlane, where planes have a fixed width.
Id lower_plane_position(ir::Builder& out, const DeviceProperties& properties, const Instruction& instruction);

/// Any plane operation but PlaneShuffle on u32.
Id lower_plane_operation(ir::Builder& out, const DeviceProperties& properties, const Instruction& instruction);

/// An atomic on a float.
Id lower_float_atomic(ir::Builder& out, const Instruction& instruction);

}  // namespace cubelet::passes
