// Runs short branches in every unit, with their condition added to each guard and assignment.
#include "passes/flatten_branches.hpp"

#include "ir/types.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::passes {
namespace {

/// Whether the instruction is cheap, and harmless where its branch would not have run.
bool is_speculable(const Kernel& kernel, const Instruction& instruction) {
  // A division or a shift by anything unknown, or by -1, may be safe only because of the branch's condition.
  if (instruction.op == Op::Div || instruction.op == Op::Rem || instruction.op == Op::Shl ||
      instruction.op == Op::Shr) {
    return kernel.constant(instruction.operands[1]).value_or(ir::mask_of(instruction.type)) !=
           ir::mask_of(instruction.type);
  }
  return ir::is_pure(instruction.op) && (ir::family_of(instruction.op) != Family::Math || instruction.op == Op::Fma);
}

bool is_short_branch(const Kernel& kernel, const std::vector<Id>& partner, Id start) {
  constexpr Id kLongest = 24;
  const Id end = partner[start];
  if (kernel[end].op != Op::EndIf || end - start > kLongest) return false;
  bool touches_buffer = false;
  for (Id id = start + 1; id < end; ++id) {
    const Instruction& instruction = kernel[id];
    if (instruction.op == Op::Load || instruction.op == Op::Store) {
      touches_buffer |= kernel.memory_of(instruction).space == ir::Space::Buffer;
    } else if (ir::family_of(instruction.op) != Family::Variable && !is_speculable(kernel, instruction)) {
      return false;
    }
  }
  return touches_buffer;
}

}  // namespace

Kernel flatten_branches(const Kernel& kernel) {
  const std::vector<Id> partner = ir::partners(kernel);
  Rewriter rewriter(kernel);
  ir::Builder& builder = rewriter.builder();
  for (Id id = 0; id < kernel.size(); ++id) {
    if (kernel[id].op != Op::If || !is_short_branch(kernel, partner, id)) {
      rewriter.keep(id);
      continue;
    }
    const Id condition = rewriter.renamed(kernel[id].operands[0]);
    for (const Id end = partner[id++]; id < end; ++id) {
      Instruction instruction = rewriter.translate(id);
      std::vector<Id>& operands = instruction.operands;
      if (ir::is_access(instruction.op)) operands[1] = builder.binary(Op::And, condition, operands[1]);
      if (instruction.op == Op::Set) operands[1] = builder.select(condition, operands[1], builder.get(operands[0]));
      rewriter.bind(id, builder.append(std::move(instruction)));
    }
  }
  return rewriter.finish();
}

}  // namespace cubelet::passes
