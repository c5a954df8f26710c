// Appends instructions to a kernel.
#include "ir/builder.hpp"

#include "ir/types.hpp"

namespace cubelet::ir {

Id Builder::append(Instruction instruction) {
  kernel_->body.push_back(std::move(instruction));
  return kernel_->size() - 1;
}

Id Builder::emit(Op op, DType type, std::vector<Id> operands, std::uint64_t immediate) {
  return append({op, type, precision_, std::move(operands), immediate, {}, where_});
}

Id Builder::access(Op op, DType type, const Access& access, std::vector<Id> operands) {
  return append({op, type, precision_, std::move(operands), 0, access, where_});
}

Id Builder::constant(DType type, std::uint64_t bits) { return emit(Op::Constant, type, {}, bits & mask_of(type)); }

Id Builder::real(DType type, double value) { return constant(type, detail::encode_float(value, type)); }

Id Builder::binary(Op op, Id a, Id b) {
  return emit(op, family_of(op) == Family::Comparison ? DType::Bool : type_of(a), {a, b});
}

}  // namespace cubelet::ir
