// Atomics on floats from atomics on their bits.
#include "ir/types.hpp"
#include "passes/lowerings.hpp"

namespace cubelet::passes {
namespace {

// Bits are compared, not floats, or a NaN would never end the loop. Under a false guard the load and the exchange both
// give 0, so it ends at once.
Id update_in_a_loop(ir::Builder& out, const Instruction& atomic, Op step) {
  const DType type = atomic.type;
  const DType bits = ir::as_unsigned(type);
  const Id index = atomic.operands[0];
  const Id guard = atomic.operands[1];
  ir::Access first_guess = atomic.access;
  first_guess.order = MemoryOrder::Relaxed;
  out.set_precision(ir::Precision::Exact);

  const Id current = out.variable(out.access(Op::AtomicLoad, bits, first_guess, {index, guard}));
  out.statement(Op::Loop);
  const Id expected = out.get(current);
  const Id desired = out.bitcast(out.binary(step, out.bitcast(expected, type), atomic.operands[2]), bits);
  // Most candidates for a minimum or a maximum lose, and need no write unless it is to order other accesses.
  if (step != Op::Add && atomic.access.order == MemoryOrder::Relaxed) {
    out.statement(Op::BreakIf, {out.binary(Op::Eq, desired, expected)});
  }
  const Id seen = out.access(Op::AtomicCompareExchange, bits, atomic.access, {index, guard, expected, desired});
  out.statement(Op::BreakIf, {out.binary(Op::Eq, seen, expected)});
  out.set(current, seen);
  out.statement(Op::EndLoop);
  return out.bitcast(out.get(current), type);
}

}  // namespace

Id lower_float_atomic(ir::Builder& out, const Instruction& instruction) {
  switch (instruction.op) {
    case Op::AtomicAdd: return update_in_a_loop(out, instruction, Op::Add);
    case Op::AtomicMin: return update_in_a_loop(out, instruction, Op::Min);
    case Op::AtomicMax: return update_in_a_loop(out, instruction, Op::Max);
    default: break;
  }
  Instruction on_bits = instruction;
  on_bits.type = ir::as_unsigned(instruction.type);
  if (instruction.op != Op::AtomicLoad) on_bits.operands[2] = out.bitcast(instruction.operands[2], on_bits.type);
  const Id old = out.append(std::move(on_bits));
  return instruction.op == Op::AtomicStore ? old : out.bitcast(old, instruction.type);
}

}  // namespace cubelet::passes
