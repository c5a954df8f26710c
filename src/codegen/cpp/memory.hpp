// Memories, loads, stores and atomics in CUDA C++.
#pragma once

#include "codegen/cpp/writer.hpp"

namespace cubelet::codegen::cpp {

/// The kernel's parameters for its buffers.
std::vector<std::string> buffer_parameters(const Writer& writer);

/// Declares the Shared and Local memories.
void write_declarations(Writer& writer);

/// For an instruction of the Memory family.
void write_access(Writer& writer, ir::Id id);

void write_atomic(Writer& writer, ir::Id id);
bool has_atomic(const ir::Instruction& instruction);

/// An acquire and release fence.
void write_fence(Writer& writer, MemoryScope scope);

}  // namespace cubelet::codegen::cpp
