// Plane operations, as shuffles within the packet that is the plane.
#pragma once

#include "codegen/llvm/packet.hpp"

namespace cubelet::codegen::llvm {

void write_plane_operation(Packet& packet, ir::Id id);

}  // namespace cubelet::codegen::llvm
