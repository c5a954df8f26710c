// Appends instructions to a kernel. It neither checks nor simplifies them.
#pragma once

#include <utility>

#include "ir/kernel.hpp"

namespace cubelet::ir {

class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(&kernel) {}

  [[nodiscard]] Kernel& kernel() const { return *kernel_; }
  [[nodiscard]] DType type_of(Id id) const { return (*kernel_)[id].type; }

  /// Sets the line, and the precision, of what is emitted from here on.
  void set_location(Location where) { where_ = where; }
  void set_precision(Precision precision) { precision_ = precision; }
  [[nodiscard]] Location location() const { return where_; }
  [[nodiscard]] Precision precision() const { return precision_; }

  /// Appends an instruction as it is.
  Id append(Instruction instruction);
  Id emit(Op op, DType type, std::vector<Id> operands = {}, std::uint64_t immediate = 0);
  /// A load, a store or an atomic.
  Id access(Op op, DType type, const Access& access, std::vector<Id> operands);

  /// The constant with these bits, cut to the type's width.
  Id constant(DType type, std::uint64_t bits);
  /// The constant of a float type that is nearest to `value`.
  Id real(DType type, double value);
  Id boolean(bool value) { return constant(DType::Bool, value ? 1 : 0); }

  Id unary(Op op, Id a) { return emit(op, type_of(a), {a}); }
  /// An operation on two values of one type, comparisons included.
  Id binary(Op op, Id a, Id b);
  /// The same, with a constant of `a`'s type on the right.
  Id with_constant(Op op, Id a, std::uint64_t bits) { return binary(op, a, constant(type_of(a), bits)); }
  Id select(Id condition, Id a, Id b) { return emit(Op::Select, type_of(a), {condition, a, b}); }
  /// These two give `value` itself if it has the type already.
  Id cast(Id value, DType type) { return type_of(value) == type ? value : emit(Op::Cast, type, {value}); }
  Id bitcast(Id value, DType type) { return type_of(value) == type ? value : emit(Op::Bitcast, type, {value}); }

  Id variable(Id initial) { return unary(Op::Variable, initial); }
  Id get(Id variable) { return unary(Op::Get, variable); }
  void set(Id variable, Id value) { emit(Op::Set, type_of(variable), {variable, value}); }

  /// An instruction without a type: a barrier, or control flow other than For.
  Id statement(Op op, std::vector<Id> operands = {}) { return emit(op, DType::None, std::move(operands)); }

 private:
  Kernel* kernel_;
  Location where_;
  Precision precision_ = Precision::Normal;
};

}  // namespace cubelet::ir
