// Reductions, scans, votes and shuffles. The only idle lanes are those that a cube's last plane lacks.
#include "codegen/llvm/planes.hpp"

#include <numeric>

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

/// Moves each lane up by `distance`, and fills the first with `bits`.
Value shift_up(Function& out, const Value& vector, int distance, std::uint64_t bits) {
  std::vector<std::int64_t> picks(vector.type.lanes);
  std::iota(picks.begin(), picks.end(), vector.type.lanes - distance);
  return out.shuffle(out.constant(vector.type, bits), vector, picks);
}

Value scan(Packet& packet, Id id, Op op, Value vector) {
  const DType dtype = packet.kernel[id].type;
  for (int distance = 1; distance < packet.width; distance *= 2) {
    const Value earlier = shift_up(packet.out, vector, distance, Arithmetic::identity(op, dtype));
    vector = packet.arithmetic(id).apply(op, dtype, {earlier, vector});
  }
  return vector;
}

/// LLVM makes one permutation of this, be the sources constants or not.
Value permute(Function& out, const Value& vector, const Value& sources) {
  const Value wrapped = out.binary("and", sources, vector.type.lanes - 1);
  Value result = Function::poison(vector.type);
  for (int lane = 0; lane < vector.type.lanes; ++lane) {
    result = out.insert(result, out.extract(vector, out.extract(wrapped, lane)), out.constant(kInt32, lane));
  }
  return result;
}

Value evaluate(Packet& packet, Id id) {
  Function& out = packet.out;
  const ir::Instruction& instruction = packet.kernel[id];
  const Id second = instruction.operands.back();
  const Value vector = packet.vector(instruction.operands[0]);
  const auto reduce = [&](Op op) { return packet.arithmetic(id).reduce(op, instruction.type, vector, packet.mask); };
  switch (instruction.op) {
    case Op::PlaneSum: return reduce(Op::Add);
    case Op::PlaneProduct: return reduce(Op::Mul);
    case Op::PlaneMin: return reduce(Op::Min);
    case Op::PlaneMax: return reduce(Op::Max);
    case Op::PlaneInclusiveSum: return scan(packet, id, Op::Add, vector);
    case Op::PlaneInclusiveProduct: return scan(packet, id, Op::Mul, vector);
    case Op::PlaneExclusiveSum: return shift_up(out, scan(packet, id, Op::Add, vector), 1, 0);
    case Op::PlaneExclusiveProduct:
      return shift_up(out, scan(packet, id, Op::Mul, vector), 1, Arithmetic::identity(Op::Mul, instruction.type));
    case Op::PlaneAll: return out.all(out.either(vector, out.negate(packet.mask)));
    case Op::PlaneAny: return out.any(out.both(packet.mask, vector));
    case Op::PlaneBallot:
      if (instruction.immediate != 0) return out.constant(kInt32, 0);
      return out.convert("zext", out.bits(out.both(packet.mask, vector)), kInt32);
    case Op::PlaneBroadcast:
      return out.extract(vector, out.binary("and", out.extract(packet.value(second), 0), packet.width - 1));
    case Op::PlaneShuffle: return permute(out, vector, packet.vector(second));
    default:
      return permute(out, vector,
                     out.binary("xor", packet.vector(second), Function::ramp(kInt32.with_lanes(packet.width))));
  }
}

}  // namespace

void write_plane_operation(Packet& packet, Id id) { packet.define(id, evaluate(packet, id)); }

}  // namespace cubelet::codegen::llvm
