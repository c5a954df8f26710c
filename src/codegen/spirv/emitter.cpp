// Types, constants, built-ins and arguments.
#include "codegen/spirv/emitter.hpp"

#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::spirv {

Emitter::Emitter(const ir::Kernel& kernel, const Features& features)
    : kernel_(kernel), features_(features), interface_(interface_of(kernel, features)), values_(kernel.size()) {
  if (interface_.block_bytes != 0) declare_block();
}

Word Emitter::type_of(DType dtype) {
  if (dtype == DType::Bool) return type(spv::OpTypeBool);
  const Word bits = ir::bits_of(dtype);
  if (dtype == DType::F32 || dtype == DType::F64 || (dtype == DType::F16 && features_.f16)) {
    if (bits != 32) require(bits == 16 ? spv::CapabilityFloat16 : spv::CapabilityFloat64);
    return type(spv::OpTypeFloat, {bits});
  }
  if (bits < 32) require(bits == 8 ? spv::CapabilityInt8 : spv::CapabilityInt16);
  if (bits == 64) require(spv::CapabilityInt64);
  return type(spv::OpTypeInt, {bits, /*signedness*/ 0});
}

Word Emitter::vector_of(DType dtype, Word count) {
  return count == 1 ? type_of(dtype) : type(spv::OpTypeVector, {type_of(dtype), count});
}

Word Emitter::number(DType dtype, std::uint64_t bits) {
  if (dtype == DType::Bool) return constant(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, type_of(dtype));
  Words literals{static_cast<Word>(bits & ir::mask_of(dtype))};
  if (size_of(dtype) == 8) literals.push_back(static_cast<Word>(bits >> 32U));
  return constant(spv::OpConstant, type_of(dtype), literals);
}

Word Emitter::bitcast(Word value, DType from, DType to) {
  return type_of(from) == type_of(to) ? value : apply(spv::OpBitcast, to, {value});
}

Word Emitter::resize(Word value, DType from, DType to) {
  if (size_of(from) == size_of(to)) return value;
  return apply(is_signed_integer(from) && size_of(from) < size_of(to) ? spv::OpSConvert : spv::OpUConvert, to, {value});
}

Word Emitter::load_input(spv::BuiltIn which, Word type) {
  Word& input = inputs_[which];
  if (input == 0) {
    input = variable(spv::StorageClassInput, type);
    decorate(input, spv::DecorationBuiltIn, {which});
  }
  return emit(spv::OpLoad, type, {input});
}

Word Emitter::built_in(spv::BuiltIn which) { return load_input(which, type_of(DType::U32)); }

Word Emitter::built_in(spv::BuiltIn which, Word component) {
  return apply(spv::OpCompositeExtract, DType::U32, {load_input(which, vector_of(DType::U32, 3)), component});
}

void Emitter::declare_block() {
  std::map<std::uint32_t, DType> by_offset;
  for (const BufferSlot& slot : interface_.buffers) {
    by_offset[slot.offset] = interface_.by_address ? DType::U64 : DType::U32;
  }
  for (const ScalarSlot& slot : interface_.scalars) by_offset[slot.offset] = ir::as_unsigned(slot.type);

  Words types;
  for (const auto& [offset, dtype] : by_offset) {
    members_[offset] = static_cast<Word>(types.size());
    types.push_back(type_of(dtype));
  }
  const Word structure = distinct_type(spv::OpTypeStruct, types);
  decorate(structure, spv::DecorationBlock);
  for (const auto& [offset, member] : members_) decorate_member(structure, member, spv::DecorationOffset, {offset});

  block_ = variable(block_storage(), structure);
  if (interface_.block_is_uniform) {
    decorate(block_, spv::DecorationDescriptorSet, {0});
    decorate(block_, spv::DecorationBinding, {interface_.storage_descriptors()});
  }
}

Word Emitter::argument(DType dtype, std::uint32_t offset) {
  const DType stored = ir::as_unsigned(dtype);
  const Word pointer =
      emit(spv::OpAccessChain, pointer_type(block_storage(), type_of(stored)), {block_, u32(members_.at(offset))});
  return bitcast(apply(spv::OpLoad, stored, {pointer}), stored, dtype);
}

void Emitter::unexpected(const ir::Instruction& instruction) const {
  fail_at(instruction.where, ErrorKind::Internal, "{}.{} in '{}' has no form in SPIR-V, and was not lowered",
          ir::info(instruction.op).name, name_of(instruction.type), kernel_.name);
}

}  // namespace cubelet::spirv
