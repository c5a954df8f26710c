// The code of one stretch for one packet, with branches and loops turned into masks where lanes part ways.
#pragma once

#include "codegen/llvm/packet.hpp"

namespace cubelet::codegen::llvm {

/// Writes `stretch` for the current packet. If it takes an exit of the whole cube, it sets `cube_exit` to that Op.
void write_stretch(Packet& packet, const Stretch& stretch, const Variable& cube_exit);

/// The metadata for the closing branch of a For or Loop.
std::string unroll_hint(Module& module, const ir::Instruction& loop);

}  // namespace cubelet::codegen::llvm
