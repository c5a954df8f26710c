// Translates plane operations to subgroup instructions.
#pragma once

#include "codegen/spirv/emitter.hpp"

namespace cubelet::spirv {

Word emit_plane(Emitter& out, const ir::Instruction& instruction);

}  // namespace cubelet::spirv
