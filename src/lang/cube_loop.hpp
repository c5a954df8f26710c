// Runs a kernel on a grid that is read from a buffer. CUDA has no indirect launch, and the graphics APIs' stops at
// 65,535 cubes, so a fixed number of cubes is launched, and each plays several of the grid's in turn.
#pragma once

#include <array>

#include "lang/tracer.hpp"

namespace cubelet::lang {

struct CubeCounts {
  std::array<ir::Id, 3> along;
  ir::Id total;  // The last instruction before the kernel's own.
};

/// Traces the reading of the counts. If Index cannot number the grid, an assertion fails and the total is 0.
CubeCounts read_cube_counts(Tracer& tracer);

/// Puts all that follows the counts into the loop.
void loop_over_cubes(ir::Kernel& kernel, const CubeCounts& counts);

}  // namespace cubelet::lang
