// Rewrites what a code generator lacks. One lowering may use operations that need another, so it sweeps until none is
// left; the number of sweeps depends on how deeply lowerings build on one another, and not on the kernel's length.
#include <algorithm>

#include "ir/fail.hpp"
#include "ir/print.hpp"
#include "lang/math/software.hpp"
#include "passes/lowerings.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

// Far more than any chain of lowerings takes, so to reach it they must go round in a circle.
constexpr int kMaxSweeps = 32;

bool is_core_on_floats(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg || op == Op::Abs || op == Op::Fma ||
         ir::family_of(op) == Family::Comparison;
}

// The list is at Target::is_native.
bool is_core(const Kernel& kernel, const Instruction& instruction) {
  const Op op = instruction.op;
  switch (ir::family_of(op)) {
    case Family::Arithmetic:
    case Family::Comparison:
    case Family::Math: {
      const DType type = kernel[instruction.operands[0]].type;
      if (is_float(type)) return size_of(type) >= 4 && is_core_on_floats(op);
      return op <= Op::Shr || ir::family_of(op) == Family::Comparison;
    }
    case Family::Conversion:
      return op != Op::Cast || (!is_float(instruction.type) && !is_float(kernel[instruction.operands[0]].type));
    case Family::Atomic: return is_integer(instruction.type);
    case Family::Plane: return op == Op::PlaneShuffle && instruction.type == DType::U32;
    default: return true;
  }
}

bool must_lower(const Kernel& kernel, const Instruction& instruction, const Target& target) {
  const Op op = instruction.op;
  if (op == Op::PlaneDim || op == Op::PlanePos || op == Op::UnitPosInPlane) {
    return target.properties.min_plane_dim == target.properties.max_plane_dim;
  }
  return !is_core(kernel, instruction) && !target.is_native(kernel, instruction);
}

Id first_to_lower(const Kernel& kernel, const Target& target) {
  for (Id id = 0; id < kernel.size(); ++id) {
    if (must_lower(kernel, kernel[id], target)) return id;
  }
  return kNoId;
}

Kernel sweep(const Kernel& kernel, const Target& target) {
  return rewrite(kernel, [&](ir::Builder& out, Instruction instruction) {
    if (!must_lower(out.kernel(), instruction, target)) return out.append(std::move(instruction));
    switch (ir::family_of(instruction.op)) {
      case Family::Source: return lower_plane_position(out, target.properties, instruction);
      case Family::Plane: return lower_plane_operation(out, target.properties, instruction);
      case Family::Atomic: return lower_float_atomic(out, instruction);
      default: return lang::lower_in_software(out, target.properties, instruction);
    }
  });
}

}  // namespace

bool needs_lowering(const Kernel& kernel, const Target& target) { return first_to_lower(kernel, target) != kNoId; }

Kernel lower(const Kernel& kernel, const Target& target) {
  Kernel lowered = sweep(kernel, target);
  for (int sweeps = 1;; ++sweeps) {
    const Id left = first_to_lower(lowered, target);
    if (left == kNoId) return lowered;
    if (sweeps == kMaxSweeps) {
      fail_at(lowered[left].where, ErrorKind::Internal, "`{}` of kernel '{}' cannot be lowered for {}",
              ir::print(lowered, left), kernel.name, target.properties.name);
    }
    lowered = sweep(lowered, target);
  }
}

}  // namespace cubelet::passes
