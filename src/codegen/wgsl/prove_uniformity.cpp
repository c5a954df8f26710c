// A promise is an AssumeUniform, or a load through an `In` of a range that is also bound as an `Out`.
#include "codegen/wgsl/prove_uniformity.hpp"

#include <algorithm>

#include "passes/rewriter.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::wgsl {
namespace {

using ir::Id;
using ir::Instruction;
using ir::Op;

bool is_promise(const ir::Kernel& kernel, const Instruction& instruction) {
  return instruction.op == Op::AssumeUniform ||
         (instruction.op == Op::Load && instruction.access.input && kernel.memory_of(instruction).writable);
}

bool barriers_depend_on_promises(const ir::Kernel& kernel) {
  const auto any = [&](auto holds) { return std::any_of(kernel.body.begin(), kernel.body.end(), holds); };
  if (!any([](const Instruction& line) { return passes::is_cube_barrier(line.op); })) return false;
  if (!any([&](const Instruction& line) { return is_promise(kernel, line); })) return false;

  const ir::Kernel doubted = passes::rewrite(kernel, [&](ir::Builder& out, Instruction instruction) {
    if (instruction.op == Op::AssumeUniform) return instruction.operands[0];
    if (is_promise(kernel, instruction)) instruction.access.input = false;
    return out.append(std::move(instruction));
  });
  const passes::UniformityAnalysis analysis(doubted);
  for (Id id = 0; id < doubted.size(); ++id) {
    if (passes::is_cube_barrier(doubted[id].op) && analysis.of_control(id) > Uniformity::Cube) return true;
  }
  return false;
}

Id broadcast(ir::Builder& out, Id value) {
  const DType type = out.type_of(value);
  const DType stored = size_of(type) >= 4 ? type : type == DType::Bool ? DType::U32 : DType::F32;
  const auto bytes = static_cast<std::uint8_t>(size_of(stored));
  std::vector<ir::Memory>& memories = out.kernel().memories;
  ir::Access access{.memory = static_cast<std::uint32_t>(memories.size()), .stride = bytes, .alignment = bytes};
  memories.push_back(
      {.space = ir::Space::Shared, .element = stored, .alignment = bytes, .bytes = bytes, .where = out.location()});

  const Id index = out.constant(DType::U32, 0);
  out.access(Op::Declare, DType::None, access, {});
  const Id first = out.binary(Op::Eq, out.emit(Op::UnitPos, DType::U32), index);
  access.guard = ir::Guard::Mask;
  out.access(Op::Store, stored, access, {index, first, out.cast(value, stored)});
  out.statement(Op::SyncCube);
  access.input = true;
  const Id shared = out.access(Op::Load, stored, access, {index, out.boolean(true)});
  out.statement(Op::SyncCube);
  return out.cast(shared, type);
}

}  // namespace

ir::Kernel prove_uniformity(const ir::Kernel& kernel) {
  if (!barriers_depend_on_promises(kernel)) return kernel;
  const passes::UniformityAnalysis analysis(kernel);
  passes::Rewriter rewriter(kernel);
  for (Id id = 0; id < kernel.size(); ++id) {
    rewriter.keep(id);
    const Instruction& instruction = kernel[id];
    const bool promised = instruction.op == Op::Lane ? is_promise(kernel, kernel[instruction.operands[0]])
                                                     : is_promise(kernel, instruction) && instruction.access.lanes == 1;
    if (promised && std::max(analysis.of_value(id), analysis.of_control(id)) <= Uniformity::Cube) {
      rewriter.bind(id, broadcast(rewriter.builder(), rewriter.renamed(id)));
    }
  }
  return rewriter.finish();
}

}  // namespace cubelet::wgsl
