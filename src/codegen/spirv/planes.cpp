// Reductions, scans, votes and shuffles.
#include "codegen/spirv/planes.hpp"

namespace cubelet::spirv {
namespace {

using ir::Instruction;
using ir::Op;

// The mask is a constant, since some drivers take it to be the same in every unit.
Word emit_shuffle(Emitter& out, const Instruction& instruction) {
  out.require(spv::CapabilityGroupNonUniformShuffle);
  const Word last = out.features().plane_dim - 1;
  const Word subgroup = out.u32(spv::ScopeSubgroup);
  const Word value = out.operand(instruction, 0);
  if (instruction.op == Op::PlaneShuffleXor) {
    const Word mask = out.u32(*out.kernel().constant(instruction.operands[1]) & last);
    return out.apply(spv::OpGroupNonUniformShuffleXor, instruction.type, {subgroup, value, mask});
  }
  const Word unit = out.apply(spv::OpBitwiseAnd, DType::U32, {out.operand(instruction, 1), out.u32(last)});
  return out.apply(spv::OpGroupNonUniformShuffle, instruction.type, {subgroup, value, unit});
}

Word emit_ballot(Emitter& out, const Instruction& instruction) {
  constexpr Word kBallotWords = 4;
  if (instruction.immediate >= kBallotWords) return out.u32(0);
  out.require(spv::CapabilityGroupNonUniformBallot);
  const Word words = out.emit(spv::OpGroupNonUniformBallot, out.vector_of(DType::U32, kBallotWords),
                              {out.u32(spv::ScopeSubgroup), out.operand(instruction, 0)});
  return out.apply(spv::OpCompositeExtract, DType::U32, {words, static_cast<Word>(instruction.immediate)});
}

}  // namespace

Word emit_plane(Emitter& out, const Instruction& instruction) {
  const DType dtype = instruction.type;
  const Word subgroup = out.u32(spv::ScopeSubgroup);
  const Word value = out.operand(instruction, 0);
  const auto combine = [&](spv::Op op, spv::GroupOperation how) {
    out.require(spv::CapabilityGroupNonUniformArithmetic);
    return out.apply(op, dtype, {subgroup, how, value});
  };
  const auto vote = [&](spv::Op op) {
    out.require(spv::CapabilityGroupNonUniformVote);
    return out.apply(op, dtype, {subgroup, value});
  };
  const auto by_type = [&](spv::Op on_floats, spv::Op on_signed, spv::Op on_unsigned) {
    return combine(is_float(dtype) ? on_floats : (is_signed_integer(dtype) ? on_signed : on_unsigned),
                   spv::GroupOperationReduce);
  };
  const spv::Op add = is_float(dtype) ? spv::OpGroupNonUniformFAdd : spv::OpGroupNonUniformIAdd;
  const spv::Op multiply = is_float(dtype) ? spv::OpGroupNonUniformFMul : spv::OpGroupNonUniformIMul;

  switch (instruction.op) {
    case Op::PlaneSum: return combine(add, spv::GroupOperationReduce);
    case Op::PlaneProduct: return combine(multiply, spv::GroupOperationReduce);
    case Op::PlaneMin:
      return by_type(spv::OpGroupNonUniformFMin, spv::OpGroupNonUniformSMin, spv::OpGroupNonUniformUMin);
    case Op::PlaneMax:
      return by_type(spv::OpGroupNonUniformFMax, spv::OpGroupNonUniformSMax, spv::OpGroupNonUniformUMax);
    case Op::PlaneInclusiveSum: return combine(add, spv::GroupOperationInclusiveScan);
    case Op::PlaneExclusiveSum: return combine(add, spv::GroupOperationExclusiveScan);
    case Op::PlaneInclusiveProduct: return combine(multiply, spv::GroupOperationInclusiveScan);
    case Op::PlaneExclusiveProduct: return combine(multiply, spv::GroupOperationExclusiveScan);
    case Op::PlaneAll: return vote(spv::OpGroupNonUniformAll);
    case Op::PlaneAny: return vote(spv::OpGroupNonUniformAny);
    case Op::PlaneBallot: return emit_ballot(out, instruction);
    default: return emit_shuffle(out, instruction);
  }
}

}  // namespace cubelet::spirv
