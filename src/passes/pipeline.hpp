// The passes in their order: from a kernel as traced to one that a code generator can translate line by line.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <functional>
#include <string_view>
#include <vector>

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// A transformation of the IR that keeps its meaning.
struct Pass {
  std::string_view name;
  std::function<ir::Kernel(const ir::Kernel&)> run;
};

/// What the passes need to know of a code generator.
struct Target {
  DeviceProperties properties;

  /// Whether the generator translates this instruction of `kernel` by itself, with the IR's meaning. Where it does not,
  /// the instruction is rewritten in simpler ones, until all are native.
  ///
  /// It is not asked about the core, which every generator has:
  /// - sources, variables, Select, Bitcast, loads, stores, barriers and control flow, on all types;
  /// - on integers and bool: Add to Shr, comparisons, and casts among them;
  /// - on f32 and f64: Add, Sub, Mul, Neg, Abs, Fma and comparisons;
  /// - atomics on integers, and PlaneShuffle on u32.
  std::function<bool(const ir::Kernel& kernel, const ir::Instruction& instruction)> is_native;

  /// Lowerings of the generator's own. They run after the common ones, and before the last simplification. What
  /// they emit has the IR's meaning, and is lowered in its turn if need be.
  std::vector<Pass> lowerings;

  /// Whether `share_rare_cases` pays: branches cost each unit instructions, and `fma` is one.
  bool shares_rare_cases = false;
};

struct Options {
  /// Without it only the passes that a generator depends on run, which helps to find the one at fault.
  bool optimize = true;
  /// Called with the result of each pass.
  std::function<void(std::string_view pass, const ir::Kernel&)> observe;
};

/// Throws an Error with the user's lines if a barrier or plane operation is under control that is not uniform enough,
/// or if the kernel needs more memory or capabilities than the device has. The runtime calls it on each traced kernel.
void validate(const ir::Kernel& kernel, const DeviceProperties& properties);

/// Optimises a valid kernel and lowers it for `target`. In the result:
/// - every instruction is in the core or native;
/// - no integer Div or Rem divides by zero or overflows, and each shift's count is below the width, in the units that
///   reach it: a generator that also computes masked-off lanes must keep those from trapping;
/// - a guard is all the checking that an access needs, and an unchecked launch has only its masks left;
/// - Shared memories have their offsets, and the kernel its `shared_bytes`;
/// - if the width of a plane is fixed, PlaneDim, PlanePos and UnitPosInPlane are gone;
/// - AssumeUniform is gone. It is stripped last of all, so the target's own lowerings still see it.
ir::Kernel prepare(const ir::Kernel& traced, const Target& target, const Options& options = {});

}  // namespace cubelet::passes
