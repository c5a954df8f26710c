// Finds the loops that are worth taking together, and rewrites them.
#include "codegen/llvm/align_loops.hpp"

#include <set>

#include "codegen/llvm/shapes.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

/// What a loop carries goes through memory in every turn once it has a barrier.
constexpr int kMaxAssignments = 8;

bool is_worth_aligning(const ir::Kernel& kernel, const Stretches& stretches, const Shapes& shapes, Id loop) {
  if (stretches.is_collective(loop) || shapes[kernel[loop].operands[0]].is_uniform()) return false;
  bool strides = false;
  int assignments = 0;
  for (Id id = loop + 1; id < stretches.partner(loop); ++id) {
    const ir::Instruction& instruction = kernel[id];
    if (is_exit(instruction.op) && instruction.op != Op::ContinueIf) return false;
    if (instruction.op == Op::Set && instruction.operands[0] < loop) ++assignments;
    if (!ir::is_access(instruction.op) || kernel.memory_of(instruction).space != ir::Space::Buffer) continue;
    const Shape& index = shapes[instruction.operands[0]];
    strides = strides || (instruction.operands[0] > loop && !index.varying && index.stride == 1);
  }
  return strides && assignments <= kMaxAssignments;
}

/// Only loops that every unit reaches can have a barrier: those at the top level, before any return.
std::set<Id> loops_to_align(const ir::Kernel& kernel, const Machine& machine) {
  std::set<Id> loops;
  if (kernel.units < 4U * machine.plane_dim) return loops;
  const Stretches stretches(kernel);
  const Shapes shapes(kernel, stretches, machine.plane_dim);
  int depth = 0;
  for (Id id = 0; id < kernel.size() && kernel[id].op != Op::ReturnIf; ++id) {
    if (passes::closes_region(kernel[id].op)) --depth;
    if (depth == 0 && kernel[id].op == Op::For && is_worth_aligning(kernel, stretches, shapes, id)) loops.insert(id);
    if (passes::opens_region(kernel[id].op)) ++depth;
  }
  return loops;
}

}  // namespace

ir::Kernel align_loops(ir::Kernel kernel, const Machine& machine) {
  const std::set<Id> loops = loops_to_align(kernel, machine);
  if (loops.empty()) return kernel;
  const std::vector<Id> partners = ir::partners(kernel);
  passes::Rewriter rewriter(kernel);
  ir::Builder& builder = rewriter.builder();
  for (Id id = 0; id < kernel.size(); ++id) {
    if (kernel[id].op == Op::EndLoop && loops.contains(partners[id])) builder.statement(Op::EndIf);
    rewriter.keep(id);
    if (!loops.contains(id)) continue;
    builder.statement(Op::SyncCube);
    const Id count = rewriter.renamed(kernel[id].operands[0]);
    builder.statement(Op::If, {builder.binary(Op::Lt, rewriter.renamed(id), count)});
  }
  return rewriter.finish();
}

}  // namespace cubelet::codegen::llvm
