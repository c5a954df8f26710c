// The LLVM generator: a prepared kernel as the text of a module, in which a packet of units is a vector.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codegen/llvm/machine.hpp"
#include "codegen/source_lines.hpp"
#include "ir/kernel.hpp"

namespace cubelet::codegen::llvm {

/// What generated code reads of a launch.
struct Launch {
  void* const* buffers;          ///< By binding.
  const std::uint64_t* scalars;  ///< By number.
  std::uint64_t cubes_x;
  std::uint64_t cubes_y;
  std::uint64_t streams;  ///< 1 if stores to the outputs should bypass the caches, and otherwise 0.
};

/// Runs the cubes from `first` up to `end`, which is greater, counted along x, then y, then z. `scratch` is the calling
/// thread's own, and starts on a cache line.
using Entry = void(const Launch* launch, void* scratch, std::uint64_t first, std::uint64_t end);

struct Generated {
  std::string text;
  std::string entry;  ///< The name of the function that is an Entry.
  std::uint64_t scratch_bytes = 0;
  std::vector<std::uint32_t> outputs;  ///< The bindings that `Launch::streams` applies to.
  /// About how many instructions a cube takes, unless a loop's length is not known.
  std::optional<std::uint64_t> cube_cost;
};

/// Translates a kernel that `passes::prepare` has made for `target_of(machine)`.
Generated generate(const ir::Kernel& prepared, const Machine& machine, SourceLines lines = SourceLines::No);

}  // namespace cubelet::codegen::llvm
