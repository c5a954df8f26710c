// Integer division by zero, MIN / -1 and long shifts have a meaning in the IR, and trap or are undefined in hardware.
// The tests added here have forms that `simplify` can decide, so they stay only where they may matter.
#include <algorithm>

#include "ir/types.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

bool is_shift(Op op) { return op == Op::Shl || op == Op::Shr; }

bool is_unsafe(const Kernel& kernel, const Instruction& instruction) {
  const DType type = instruction.type;
  const bool divides = (instruction.op == Op::Div || instruction.op == Op::Rem) && is_integer(type);
  if (!divides && !is_shift(instruction.op)) return false;
  const auto right = kernel.constant(instruction.operands[1]);
  if (!right) return true;
  return divides ? *right == 0 || (is_signed_integer(type) && *right == ir::mask_of(type))
                 : *right >= ir::bits_of(type);
}

Id safe_shift(ir::Builder& out, const Instruction& shift) {
  return out.binary(shift.op, shift.operands[0],
                    out.with_constant(Op::And, shift.operands[1], ir::bits_of(shift.type) - 1));
}

// A bad divisor is replaced by 1, which already gives the right remainder.
Id safe_division(ir::Builder& out, const Instruction& division) {
  const DType type = division.type;
  const Id dividend = division.operands[0];
  const Id divisor = division.operands[1];
  const Id zero = out.constant(type, 0);
  const Id one = out.constant(type, 1);
  if (is_unsigned_integer(type)) {
    const Id result = out.binary(division.op, dividend, out.binary(Op::Max, divisor, one));
    return division.op == Op::Rem ? result : out.select(out.binary(Op::Eq, divisor, zero), zero, result);
  }
  const Id by_zero = out.binary(Op::Eq, divisor, zero);
  const Id by_minus_one = out.with_constant(Op::Eq, divisor, ir::mask_of(type));
  const Id result =
      out.binary(division.op, dividend, out.select(out.binary(Op::Or, by_zero, by_minus_one), one, divisor));
  if (division.op == Op::Rem) return result;
  return out.select(by_zero, zero, out.select(by_minus_one, out.unary(Op::Neg, dividend), result));
}

}  // namespace

bool has_unsafe_integers(const Kernel& kernel) {
  return std::any_of(kernel.body.begin(), kernel.body.end(),
                     [&](const Instruction& instruction) { return is_unsafe(kernel, instruction); });
}

Kernel make_integers_safe(const Kernel& kernel) {
  return rewrite(kernel, [](ir::Builder& out, Instruction instruction) {
    if (!is_unsafe(out.kernel(), instruction)) return out.append(std::move(instruction));
    return is_shift(instruction.op) ? safe_shift(out, instruction) : safe_division(out, instruction);
  });
}

}  // namespace cubelet::passes
