// The version of a kernel for cubes far from any edge, in which every access is in bounds and no index is clamped.
//
// Which way each such comparison goes there is a guess. Generated code tests the guesses for a run of cubes, with
// intervals, before it enters this version: a wrong one costs speed and nothing else.
#pragma once

#include <vector>

#include "codegen/llvm/machine.hpp"
#include "codegen/llvm/writer.hpp"
#include "ir/kernel.hpp"

namespace cubelet::codegen::llvm {

/// What an integer depends on, as a set of these bits.
enum Dependence : std::uint8_t {
  kOnScalars = 1U,  ///< The launch's.
  kOnRow = 2U,      ///< The cube's position along y and z, which a run shares.
  kOnColumn = 4U,   ///< Along x.
  kOnUnit = 8U,
  kOnTurn = 16U,     ///< Of a loop.
  kPeriodic = 32U,   ///< It starts over again and again along the grid, as a remainder does.
  kUnbounded = 64U,  ///< On memory, or on anything else that intervals cannot follow.
  kOnCube = kOnRow | kOnColumn,
  kChangesInRun = kOnColumn | kOnUnit | kOnTurn | kUnbounded,
};

/// For each value, what it depends on.
std::vector<std::uint8_t> find_dependences(const ir::Kernel& kernel);

/// That `value` is a comparison which gives `holds`, a Min or Max which gives its first operand if `holds` and else its
/// second, or a SubSat which does not saturate.
struct Guess {
  ir::Id value;
  bool holds;
};

/// The guesses for a prepared kernel, in the order of their values.
std::vector<Guess> guess_interior(const ir::Kernel& kernel);

/// The kernel as it runs where the guesses are right.
ir::Kernel assume(const ir::Kernel& kernel, const std::vector<Guess>& guesses, const Machine& machine);

/// Defines `i1 @name(ptr scalars, first, last, y, z)`, which is true only if the guesses are right in all cubes from
/// `first` to `last`.
void define_interior_test(Module& module, const ir::Kernel& kernel, const std::vector<Guess>& guesses,
                          const Machine& machine, const std::string& name);

}  // namespace cubelet::codegen::llvm
