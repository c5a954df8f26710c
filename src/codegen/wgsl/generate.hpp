// Translates a prepared kernel to WGSL, and says how to bind and dispatch it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/wgsl/features.hpp"
#include "ir/kernel.hpp"

namespace cubelet::wgsl {

/// A storage buffer of group 0. Its binding number is its place in the shader's list.
struct Binding {
  std::uint32_t buffer;      // Its place among the launch's buffers.
  std::uint32_t cell_bytes;  // The size of the array's elements. The binding must cover whole ones.
  bool writable;
};

/// A member of the block of values that a launch passes.
struct Argument {
  enum class Kind : std::uint8_t {
    Scalar,  // The launch's scalar `number`.
    Start,   // The cell of binding `number` in which the buffer's range starts.
    Skew,    // The offset of the launch's buffer `number`, modulo 4.
    CubesX,  // The cubes along x.
    Fold,    // A row of cubes along x is cut in 2^Fold pieces, which lie side by side along z.
    Zero,    // 0, which hides a value from the driver's optimiser when it is mixed in.
  };

  Kind kind;
  std::uint32_t number;
  DType type;
  std::uint32_t offset;
};

struct Shader {
  std::string source;
  std::string entry_point;
  std::vector<Binding> bindings;
  std::vector<Argument> arguments;
  std::uint32_t argument_bytes = 0;
  /// Whether the arguments are push constants. If not, they are the uniform buffer at binding 0 of group 1.
  bool pushes_arguments = false;
};

/// What one launch needs that the usual one does not.
struct Variant {
  /// Declares every buffer writable. WebGPU refuses a buffer that one dispatch binds both ways, whatever the ranges.
  bool all_writable = false;
  /// Uses no vectors as cells, for a buffer whose size is no multiple of theirs.
  bool scalar_cells = false;
};

/// `kernel` comes from `wgsl::prepare` with the same features.
Shader generate(const ir::Kernel& kernel, const Features& features, Variant variant = {});

}  // namespace cubelet::wgsl
