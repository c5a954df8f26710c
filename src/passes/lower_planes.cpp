// Plane operations from shuffles of u32.
//
// A plane's width may be known only at run time, between two powers of two, and the cube's last plane may be partial.
// The code is straight-line, with the steps that the widest plane needs; a narrower one discards the extra ones.
#include <algorithm>
#include <bit>

#include "ir/types.hpp"
#include "passes/lowerings.hpp"

namespace cubelet::passes {
namespace {

constexpr std::uint32_t kWordBits = 32;

Id plane_uniform(ir::Builder& out, Id value) {
  return out.emit(Op::AssumeUniform, out.type_of(value), {value}, static_cast<std::uint64_t>(Uniformity::Plane));
}

// The arithmetic that a reduction or a scan repeats.
Op step_of(Op op) {
  switch (op) {
    case Op::PlaneSum:
    case Op::PlaneInclusiveSum:
    case Op::PlaneExclusiveSum: return Op::Add;
    case Op::PlaneMin: return Op::Min;
    case Op::PlaneMax: return Op::Max;
    default: return Op::Mul;
  }
}

class PlaneLowering {
 public:
  PlaneLowering(ir::Builder& out, const DeviceProperties& properties)
      : out_(out),
        units_(out.kernel().units),
        narrowest_(static_cast<std::uint32_t>(properties.min_plane_dim)),
        widest_(static_cast<std::uint32_t>(properties.max_plane_dim)) {}

  Id lower(const Instruction& instruction) {
    const Op op = instruction.op;
    const Id value = instruction.operands[0];
    switch (op) {
      case Op::PlaneAll: return through(DType::U32, Op::PlaneMin, value);
      case Op::PlaneAny: return through(DType::U32, Op::PlaneMax, value);
      case Op::PlaneBallot: return ballot(value, instruction.immediate);
      case Op::PlaneBroadcast:
      case Op::PlaneShuffle:
      case Op::PlaneShuffleXor: return exchange(op, value, instruction.operands[1]);
      default: break;
    }
    const DType type = instruction.type;
    if (size_of(type) < 4) {
      if (is_float(type)) return through(DType::F32, op, value);
      return through(is_signed_integer(type) ? DType::I32 : DType::U32, op, value);
    }
    // If a step contracted with the product that feeds it, two units would round differently.
    if (is_float(type) && step_of(op) == Op::Add) out_.set_precision(ir::Precision::Exact);
    switch (op) {
      case Op::PlaneInclusiveSum:
      case Op::PlaneInclusiveProduct: return inclusive_scan(step_of(op), value);
      case Op::PlaneExclusiveSum: return shift_up(out_.unary(Op::PlaneInclusiveSum, value), 0);
      case Op::PlaneExclusiveProduct: return shift_up(out_.unary(Op::PlaneInclusiveProduct, value), 1);
      default: return plane_uniform(out_, reduce(step_of(op), value));
    }
  }

 private:
  Id word(std::uint64_t number) { return out_.constant(DType::U32, number); }
  Id lane() { return out_.emit(Op::UnitPosInPlane, DType::U32); }
  Id width() { return out_.emit(Op::PlaneDim, DType::U32); }
  Id shuffle(Op op, Id value, Id unit) { return out_.emit(op, out_.type_of(value), {value, unit}); }
  [[nodiscard]] std::uint32_t most_units() const { return std::min(units_, widest_); }

  Id through(DType wide, Op op, Id value) {
    return out_.cast(out_.unary(op, out_.cast(value, wide)), out_.type_of(value));
  }

  Id reduce(Op step, Id value) {
    const bool every_partner_exists = units_ % widest_ == 0 || std::has_single_bit(units_);
    if (!every_partner_exists) return reduce_partial(step, value);
    for (std::uint32_t distance = 1; distance < most_units(); distance *= 2) {
      const Id both = out_.binary(step, value, shuffle(Op::PlaneShuffleXor, value, word(distance)));
      value = distance < narrowest_ ? both : out_.select(out_.binary(Op::Lt, word(distance), width()), both, value);
    }
    return value;
  }

  // A unit whose partner is absent misses what that partner would have gathered. Unit 0 hears only from the first unit
  // of each block, which is there if any of the block is, so its result is whole and the others take it.
  Id reduce_partial(Op step, Id value) {
    const Id own = lane();
    const Id first_unit = out_.binary(Op::Sub, out_.emit(Op::UnitPos, DType::U32), own);
    const Id remaining = out_.binary(Op::Sub, word(units_), first_unit);
    const Id present = out_.binary(Op::Min, remaining, width());
    for (std::uint32_t distance = 1; distance < most_units(); distance *= 2) {
      const Id both = out_.binary(step, value, shuffle(Op::PlaneShuffleXor, value, word(distance)));
      value = out_.select(out_.binary(Op::Lt, out_.with_constant(Op::Xor, own, distance), present), both, value);
    }
    return shuffle(Op::PlaneBroadcast, value, word(0));
  }

  // Each unit reads only from those before it, which are all present.
  Id inclusive_scan(Op step, Id value) {
    const Id own = lane();
    for (std::uint32_t distance = 1; distance < most_units(); distance *= 2) {
      const Id before = shuffle(Op::PlaneShuffle, value, out_.with_constant(Op::Sub, own, distance));
      const Id both = out_.binary(step, before, value);
      value = out_.select(out_.with_constant(Op::Lt, own, distance), value, both);
    }
    return value;
  }

  Id shift_up(Id value, std::uint32_t identity) {
    const DType type = out_.type_of(value);
    const Id own = lane();
    const Id first = is_float(type) ? out_.real(type, identity) : out_.constant(type, identity);
    const Id before = shuffle(Op::PlaneShuffle, value, out_.with_constant(Op::Sub, own, 1));
    return out_.select(out_.with_constant(Op::Eq, own, 0), first, before);
  }

  Id ballot(Id vote, std::uint64_t which_word) {
    if (which_word * kWordBits >= most_units()) return word(0);
    const Id own = lane();
    const Id in_word = out_.with_constant(Op::Eq, out_.with_constant(Op::Div, own, kWordBits), which_word);
    const Id counted = out_.cast(out_.binary(Op::And, vote, in_word), DType::U32);
    return out_.unary(Op::PlaneSum, out_.binary(Op::Shl, counted, own));
  }

  Id exchange(Op op, Id value, Id unit) {
    const DType type = out_.type_of(value);
    if (type == DType::U32) {
      if (op == Op::PlaneBroadcast) return plane_uniform(out_, shuffle(Op::PlaneShuffle, value, unit));
      return shuffle(Op::PlaneShuffle, value, out_.binary(Op::Xor, lane(), unit));
    }
    const auto move_word = [&](Id bits) {
      return out_.cast(shuffle(op, out_.cast(bits, DType::U32), unit), out_.type_of(bits));
    };
    if (type == DType::Bool) return move_word(value);
    const Id bits = out_.bitcast(value, ir::as_unsigned(type));
    const Id low = move_word(bits);
    if (size_of(type) <= 4) return out_.bitcast(low, type);
    const Id high = out_.with_constant(Op::Shl, move_word(out_.with_constant(Op::Shr, bits, kWordBits)), kWordBits);
    return out_.bitcast(out_.binary(Op::Or, low, high), type);
  }

  ir::Builder& out_;
  std::uint32_t units_;
  std::uint32_t narrowest_;
  std::uint32_t widest_;
};

}  // namespace

Id lower_plane_position(ir::Builder& out, const DeviceProperties& properties, const Instruction& instruction) {
  const auto width = static_cast<std::uint32_t>(properties.max_plane_dim);
  if (instruction.op == Op::PlaneDim) return out.constant(DType::U32, width);
  const Id unit = out.emit(Op::UnitPos, DType::U32);
  if (instruction.op == Op::UnitPosInPlane) return out.with_constant(Op::And, unit, width - 1);
  return plane_uniform(out, out.with_constant(Op::Shr, unit, std::countr_zero(width)));
}

Id lower_plane_operation(ir::Builder& out, const DeviceProperties& properties, const Instruction& instruction) {
  return PlaneLowering(out, properties).lower(instruction);
}

}  // namespace cubelet::passes
