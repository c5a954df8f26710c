// What each plane operation gives in a plane of one unit.
#include "passes/emulate_planes.hpp"

#include "passes/rewriter.hpp"

namespace cubelet::passes {

Kernel emulate_planes(const Kernel& kernel) {
  return rewrite(kernel, [](ir::Builder& out, Instruction instruction) {
    const DType type = instruction.type;
    switch (instruction.op) {
      case Op::SyncPlane: return kNoId;
      case Op::PlanePos: return out.emit(Op::UnitPos, type);
      case Op::UnitPosInPlane:
      case Op::PlaneExclusiveSum: return out.constant(type, 0);
      case Op::PlaneDim:
      case Op::PlaneExclusiveProduct: return is_float(type) ? out.real(type, 1) : out.constant(type, 1);
      case Op::PlaneBallot:
        return instruction.immediate == 0 ? out.cast(instruction.operands[0], type) : out.constant(type, 0);
      default:
        return ir::family_of(instruction.op) == Family::Plane ? instruction.operands[0]
                                                              : out.append(std::move(instruction));
    }
  });
}

}  // namespace cubelet::passes
