// The IR's pure operations in LLVM IR, on scalars and vectors alike.
#pragma once

#include "codegen/llvm/machine.hpp"
#include "codegen/llvm/writer.hpp"
#include "ir/kernel.hpp"

namespace cubelet::codegen::llvm {

/// None of its results is ever poison, whatever the operands: idle lanes hold any bits, and masks are made of them.
class Arithmetic {
 public:
  Arithmetic(Function& out, const Machine& machine, ir::Precision precision)
      : out_(out), machine_(machine), precision_(precision) {}

  /// A pure instruction, whose first operand has the type `dtype`.
  [[nodiscard]] Value evaluate(const ir::Instruction& instruction, DType dtype,
                               const std::vector<Value>& operands) const;
  /// An operation, other than Select and the casts, on `operands` of type `dtype`. No lane may divide by zero.
  [[nodiscard]] Value apply(ir::Op op, DType dtype, const std::vector<Value>& operands) const;
  [[nodiscard]] Value cast(const Value& value, DType from, DType to) const;

  /// The number that an Add, Mul, Min, Max, And, Or or Xor leaves any other unchanged with.
  static std::uint64_t identity(ir::Op op, DType dtype);
  /// Combines the lanes of a vector, of which `mask` leaves some, with one of those operations.
  [[nodiscard]] Value reduce(ir::Op op, DType dtype, const Value& vector, const Value& mask) const;

 private:
  [[nodiscard]] std::string flags() const;
  [[nodiscard]] Value on_integers(ir::Op op, DType dtype, const Value& a, const Value& b) const;
  [[nodiscard]] Value on_floats(ir::Op op, const std::vector<Value>& operands) const;
  [[nodiscard]] Value divide(ir::Op op, DType dtype, const Value& a, const Value& b) const;
  [[nodiscard]] Value reciprocal_root(const Value& x) const;
  [[nodiscard]] Value estimate_reciprocal_root(const Value& x) const;
  [[nodiscard]] Value extreme(ir::Op op, const Value& a, const Value& b) const;
  [[nodiscard]] Value saturate(const Value& value, DType to) const;

  Function& out_;
  const Machine& machine_;
  ir::Precision precision_;
};

}  // namespace cubelet::codegen::llvm
