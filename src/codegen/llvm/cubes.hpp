// The function that runs one version of a kernel for a run of cubes along x.
#pragma once

#include <string>

#include "codegen/llvm/packet.hpp"

namespace cubelet::codegen::llvm {

/// A run of cubes, with what their launch passes.
struct Run {
  Value buffers;
  Value scalars;
  Value scratch;
  Value stream_mask;
  Value first;  ///< This and the rest have the kernel's index type.
  Value end;
  Value y;
  Value z;
};

/// Defines the function `name`.
void define_cubes(Module& module, const Plan& plan, const std::string& name);
/// Calls it.
void call_cubes(Function& out, const Plan& plan, const std::string& name, const Run& run);

/// Loads a scalar of the launch.
Value load_scalar(Function& out, const Value& scalars, ir::Parameter parameter);

}  // namespace cubelet::codegen::llvm
