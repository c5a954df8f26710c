// Turns the loops in which a cube's units stride over a buffer side by side inside out.
#pragma once

#include "codegen/llvm/machine.hpp"
#include "ir/kernel.hpp"

namespace cubelet::codegen::llvm {

/// In `range(absolute_pos(), size, step)`, a packet that ran the whole loop by itself would touch one cache line in
/// every few hundred. This puts a barrier in such loops, so that the cube takes each turn together and reads memory in
/// order. The count of a loop with a barrier may then differ among units: the cube makes as many turns as any needs.
ir::Kernel align_loops(ir::Kernel kernel, const Machine& machine);

}  // namespace cubelet::codegen::llvm
