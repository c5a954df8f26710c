// Chooses how many units go into one packet.
#pragma once

#include "codegen/llvm/machine.hpp"
#include "codegen/llvm/shapes.hpp"

namespace cubelet::codegen::llvm {

/// The shapes at the best width. That is a plane's, if the kernel has plane operations. Otherwise no kernel can tell:
/// a narrower packet may fit the rows of a small cube and so spare gathers, and a wider one gives a loop several
/// independent chains of instructions.
Shapes choose_width(const ir::Kernel& kernel, const Stretches& stretches, const Machine& machine);

}  // namespace cubelet::codegen::llvm
