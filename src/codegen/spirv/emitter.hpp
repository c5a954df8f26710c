// The state that the parts of the generator share, and the IR's types and constants in SPIR-V.
#pragma once

#include <map>

#include "codegen/spirv/features.hpp"
#include "codegen/spirv/interface.hpp"
#include "codegen/spirv/module.hpp"
#include "ir/kernel.hpp"

namespace cubelet::spirv {

/// Every integer is unsigned here, since SPIR-V's instructions bring their own signedness. A float that the device
/// cannot compute in is carried as the integer of its size.
class Emitter : public Module {
 public:
  Emitter(const ir::Kernel& kernel, const Features& features);

  [[nodiscard]] const ir::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const Features& features() const { return features_; }
  [[nodiscard]] const Interface& interface() const { return interface_; }

  void define(ir::Id id, Word value) { values_[id] = value; }
  [[nodiscard]] Word value(ir::Id id) const { return values_[id]; }
  [[nodiscard]] Word operand(const ir::Instruction& instruction, std::size_t place) const {
    return values_[instruction.operands[place]];
  }
  [[nodiscard]] DType operand_type(const ir::Instruction& instruction, std::size_t place) const {
    return kernel_[instruction.operands[place]].type;
  }

  Word type_of(DType dtype);
  /// A vector, or the scalar itself if `count` is 1.
  Word vector_of(DType dtype, Word count);
  /// The constant with these bits.
  Word number(DType dtype, std::uint64_t bits);
  Word u32(std::uint64_t bits) { return number(DType::U32, bits); }

  Word apply(spv::Op op, DType result, const Words& operands) { return emit(op, type_of(result), operands); }
  Word select(DType dtype, Word condition, Word a, Word b) { return apply(spv::OpSelect, dtype, {condition, a, b}); }
  /// The same bits as another type of that size.
  Word bitcast(Word value, DType from, DType to);
  /// An integer in another width, extended as `from` says.
  Word resize(Word value, DType from, DType to);

  /// Reads a built-in u32, or one component of a built-in vector of three.
  Word built_in(spv::BuiltIn which);
  Word built_in(spv::BuiltIn which, Word component);
  /// Reads the number at `offset` in the block of arguments.
  Word argument(DType dtype, std::uint32_t offset);

  /// For an instruction that `is_native` should have kept away.
  [[noreturn]] void unexpected(const ir::Instruction& instruction) const;

 private:
  Word load_input(spv::BuiltIn which, Word type);
  void declare_block();
  [[nodiscard]] spv::StorageClass block_storage() const {
    return interface_.block_is_uniform ? spv::StorageClassUniform : spv::StorageClassPushConstant;
  }

  const ir::Kernel& kernel_;
  const Features& features_;
  Interface interface_;
  Words values_;
  std::map<spv::BuiltIn, Word> inputs_;
  Word block_ = 0;
  std::map<std::uint32_t, Word> members_;  // Of the block, by offset.
};

}  // namespace cubelet::spirv
