// Hiding a result costs one integer instruction, so sums of products, which fill inner loops, are left as they are.
#include "codegen/wgsl/rounding.hpp"

#include <algorithm>

namespace cubelet::wgsl {
namespace {

using ir::Op;
using ir::Precision;

bool is_sum(Op op) { return op == Op::Add || op == Op::Sub; }

bool rounds(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  return is_float(instruction.type) &&
         (is_sum(op) || op == Op::Mul || op == Op::Div || op == Op::Fma || op == Op::Cast);
}

bool has_constant(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  return std::any_of(instruction.operands.begin(), instruction.operands.end(),
                     [&](ir::Id id) { return kernel.constant(id).has_value(); });
}

bool could_merge(const ir::Kernel& kernel, const ir::Instruction& source, const ir::Instruction& user) {
  if (source.precision == Precision::Fast && user.precision == Precision::Fast) return false;
  if (user.op == Op::Bitcast || user.op == Op::Store) return false;
  // Drivers drop a conversion that is followed by the way back, which is all that an f16 is used for.
  if (source.op == Op::Cast) return source.type == DType::F16 || (source.type == DType::F32 && user.type == DType::F64);
  if (source.op == Op::Fma && user.op == Op::Fma) return false;
  if (source.precision == Precision::Exact) return true;
  if (user.precision == Precision::Exact) return rounds(user);
  // What drivers do beyond contraction is to cancel terms, as in (a + b) - a, and to gather constants.
  const bool sums = is_sum(source.op) && is_sum(user.op);
  if (sums && (source.op == Op::Sub || user.op == Op::Sub)) return true;
  const bool products = source.op == Op::Mul && user.op == Op::Mul;
  return (sums || products) && has_constant(kernel, source) && has_constant(kernel, user);
}

}  // namespace

std::vector<bool> results_to_hide(const ir::Kernel& kernel) {
  std::vector<bool> hide(kernel.size());
  for (const ir::Instruction& user : kernel.body) {
    for (ir::Id id : user.operands) {
      if (kernel[id].op == Op::Neg) id = kernel[id].operands[0];
      if (rounds(kernel[id]) && could_merge(kernel, kernel[id], user)) hide[id] = true;
    }
  }
  return hide;
}

}  // namespace cubelet::wgsl
