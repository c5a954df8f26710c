// Integer, float and bool operations, and conversions among them.
#include "codegen/spirv/arithmetic.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <cmath>

#include "ir/types.hpp"
#include "passes/lowest_bit.hpp"

namespace cubelet::spirv {
namespace {

using ir::Instruction;
using ir::Op;

Words operands_of(const Emitter& out, const Instruction& instruction) {
  Words words;
  for (const ir::Id id : instruction.operands) words.push_back(out.value(id));
  return words;
}

// The same integer, mixed with a zero that the driver cannot see through.
Word hidden(Emitter& out, Word value, DType dtype) {
  const Word never = out.apply(spv::OpIEqual, DType::Bool, {out.built_in(spv::BuiltInNumWorkgroups, 0), out.u32(0)});
  // Not 1, which makes the select a conversion from bool: NVIDIA's driver then reads the least f16 as 1.0.
  constexpr std::uint64_t kNeverMixedIn = 0x5A;
  const Word zero = out.select(dtype, never, out.number(dtype, kNeverMixedIn), out.number(dtype, 0));
  return out.apply(spv::OpBitwiseXor, dtype, {value, zero});
}

Word emit_logic(Emitter& out, const Instruction& instruction) {
  const auto core = [&](spv::Op op) { return out.apply(op, DType::Bool, operands_of(out, instruction)); };
  switch (instruction.op) {
    case Op::And: return core(spv::OpLogicalAnd);
    case Op::Or: return core(spv::OpLogicalOr);
    case Op::Not: return core(spv::OpLogicalNot);
    case Op::Eq: return core(spv::OpLogicalEqual);
    case Op::Xor:
    case Op::Ne: return core(spv::OpLogicalNotEqual);
    default: out.unexpected(instruction);
  }
}

// The bit searches give -1 for zero.
Word emit_bit_count(Emitter& out, const Instruction& instruction) {
  const Word word = out.type_of(DType::U32);
  Word x = out.operand(instruction, 0);
  if (out.features().has_nvidia_faults) x = hidden(out, x, instruction.type);  // Or it would count in 8 bits.
  if (instruction.op == Op::Popcount) return out.apply(spv::OpBitCount, instruction.type, {x});
  if (instruction.op == Op::LeadingZeros) {
    return out.emit(spv::OpISub, word, {out.u32(31), out.extended(GLSLstd450FindUMsb, word, {x})});
  }
  return out.extended(GLSLstd450UMin, word, {out.extended(GLSLstd450FindILsb, word, {x}), out.u32(32)});
}

Word emit_order(Emitter& out, Op op, DType dtype, const Words& in) {
  const bool sign = is_signed_integer(dtype);
  switch (op) {
    case Op::Min: return out.extended(sign ? GLSLstd450SMin : GLSLstd450UMin, out.type_of(dtype), in);
    case Op::Max: return out.extended(sign ? GLSLstd450SMax : GLSLstd450UMax, out.type_of(dtype), in);
    case Op::Lt: return out.apply(sign ? spv::OpSLessThan : spv::OpULessThan, DType::Bool, in);
    default: return out.apply(sign ? spv::OpSLessThanEqual : spv::OpULessThanEqual, DType::Bool, in);
  }
}

// One operand is hidden, or the driver would narrow the operation again. Comparisons come here too, since a driver
// makes a maximum of one that feeds a select.
Word emit_order_in_words(Emitter& out, Op op, DType dtype, const Words& in) {
  const auto widen = [&](Word narrow) { return out.resize(hidden(out, narrow, dtype), dtype, DType::I32); };
  const Words words{widen(in[0]), hidden(out, widen(in[1]), DType::I32)};
  const Word result = emit_order(out, op, DType::I32, words);
  return ir::family_of(op) == ir::Family::Comparison ? result : out.resize(result, DType::I32, dtype);
}

Word emit_integer(Emitter& out, const Instruction& instruction, DType dtype) {
  const Words in = operands_of(out, instruction);
  const Word type = out.type_of(instruction.type);
  const bool sign = is_signed_integer(dtype);
  const auto core = [&](spv::Op op) { return out.emit(op, type, in); };
  if (const auto place = passes::takes_lowest_bit(out.kernel(), instruction);
      place && out.features().has_nvidia_faults) {
    return out.emit(spv::OpBitwiseAnd, type, {in[*place], hidden(out, out.number(dtype, 1), dtype)});
  }
  // The driver reasons wrongly about the bounds of 64-bit loops, which then never end.
  if (size_of(dtype) == 8 && out.features().has_nvidia_faults) {
    const Op op = instruction.op;
    if (op == Op::Lt) return emit_order(out, op, dtype, {hidden(out, in[0], dtype), in[1]});
    if (op == Op::Min || op == Op::Max) return hidden(out, emit_order(out, op, dtype, in), dtype);
    if (op == Op::Sub) return hidden(out, core(spv::OpISub), dtype);
  }
  switch (instruction.op) {
    case Op::Add: return core(spv::OpIAdd);
    case Op::Sub: return core(spv::OpISub);
    case Op::Mul: return core(spv::OpIMul);
    case Op::Div: return core(sign ? spv::OpSDiv : spv::OpUDiv);
    case Op::Rem:
      if (!sign) return core(spv::OpUMod);
      // Vulkan leaves OpSRem undefined if an operand is negative.
      return out.emit(spv::OpISub, type, {in[0], out.emit(spv::OpIMul, type, {core(spv::OpSDiv), in[1]})});
    case Op::Neg: return core(spv::OpSNegate);
    case Op::Abs: return sign ? out.extended(GLSLstd450SAbs, type, in) : in[0];
    case Op::And: return core(spv::OpBitwiseAnd);
    case Op::Or: return core(spv::OpBitwiseOr);
    case Op::Xor: return core(spv::OpBitwiseXor);
    case Op::Not: return core(spv::OpNot);
    case Op::Shl: return core(spv::OpShiftLeftLogical);
    case Op::Shr: return core(sign ? spv::OpShiftRightArithmetic : spv::OpShiftRightLogical);
    case Op::MulHi: {
      const Word halves = out.type(spv::OpTypeStruct, {type, type});
      const Word product = out.emit(sign ? spv::OpSMulExtended : spv::OpUMulExtended, halves, in);
      return out.emit(spv::OpCompositeExtract, type, {product, 1});
    }
    case Op::ReverseBits: return core(spv::OpBitReverse);
    case Op::Popcount:
    case Op::LeadingZeros:
    case Op::TrailingZeros: return emit_bit_count(out, instruction);
    case Op::Eq: return core(spv::OpIEqual);
    case Op::Ne: return core(spv::OpINotEqual);
    case Op::Min:
    case Op::Max:
    case Op::Lt:
    case Op::Le:
      if (size_of(dtype) < 4 && out.features().has_nvidia_faults) {
        return emit_order_in_words(out, instruction.op, dtype, in);
      }
      return emit_order(out, instruction.op, dtype, in);
    default: out.unexpected(instruction);
  }
}

// Keeps the driver from rearranging the operation that gave `result`.
Word pin(Emitter& out, const Instruction& instruction, Word result) {
  if (instruction.precision != ir::Precision::Fast) out.decorate(result, spv::DecorationNoContraction);
  return result;
}

Word emit_sum(Emitter& out, const Instruction& sum, const std::vector<bool>& contracted) {
  const Word type = out.type_of(sum.type);
  const bool subtracts = sum.op == Op::Sub;
  for (std::size_t side = 0; side < 2; ++side) {
    if (!contracted[sum.operands[side]]) continue;
    const Instruction& product = out.kernel()[sum.operands[side]];
    Words in{out.operand(product, 0), out.operand(product, 1), out.operand(sum, 1 - side)};
    Word& negated = side == 0 ? in[2] : in[0];
    if (subtracts) negated = pin(out, sum, out.emit(spv::OpFNegate, type, {negated}));
    return pin(out, sum, out.extended(GLSLstd450Fma, type, in));
  }
  return pin(out, sum, out.emit(subtracts ? spv::OpFSub : spv::OpFAdd, type, operands_of(out, sum)));
}

// A rounded number has the sign of its operand even if it is zero, which drivers need not see to.
Word emit_rounding(Emitter& out, const Instruction& instruction, GLSLstd450 rounding) {
  const DType dtype = instruction.type;
  const DType bits = ir::as_unsigned(dtype);
  const Word x = out.operand(instruction, 0);
  const Word rounded = out.extended(rounding, out.type_of(dtype), {x});
  if (instruction.precision == ir::Precision::Fast) return rounded;
  const Word sign =
      out.apply(spv::OpBitwiseAnd, bits, {out.bitcast(x, dtype, bits), out.number(bits, ir::sign_bit(dtype))});
  return out.bitcast(out.apply(spv::OpBitwiseOr, bits, {out.bitcast(rounded, dtype, bits), sign}), bits, dtype);
}

// On the bits, so that the driver cannot fold the change of sign into the conversion that made the f16.
Word emit_f16_sign(Emitter& out, const Instruction& instruction) {
  constexpr DType kBits = DType::U16;
  const Word bits = out.bitcast(out.operand(instruction, 0), DType::F16, kBits);
  const Word changed = instruction.op == Op::Neg
                           ? out.apply(spv::OpBitwiseXor, kBits, {bits, out.number(kBits, ir::sign_bit(kBits))})
                           : out.apply(spv::OpBitwiseAnd, kBits, {bits, out.number(kBits, ~ir::sign_bit(kBits))});
  return out.bitcast(changed, kBits, DType::F16);
}

Word emit_float(Emitter& out, const Instruction& instruction) {
  const Words in = operands_of(out, instruction);
  const Word type = out.type_of(instruction.type);
  const auto core = [&](spv::Op op) { return out.emit(op, type, in); };
  const auto glsl = [&](GLSLstd450 op) { return out.extended(op, type, in); };
  switch (instruction.op) {
    case Op::Mul: return pin(out, instruction, core(spv::OpFMul));
    case Op::Div: return pin(out, instruction, core(spv::OpFDiv));
    case Op::Neg: return pin(out, instruction, core(spv::OpFNegate));
    case Op::Fma: return pin(out, instruction, glsl(GLSLstd450Fma));
    case Op::Abs: return glsl(GLSLstd450FAbs);
    case Op::Min: return glsl(GLSLstd450FMin);
    case Op::Max: return glsl(GLSLstd450FMax);
    case Op::FMin: return glsl(GLSLstd450NMin);
    case Op::FMax: return glsl(GLSLstd450NMax);
    case Op::Floor: return emit_rounding(out, instruction, GLSLstd450Floor);
    case Op::Ceil: return emit_rounding(out, instruction, GLSLstd450Ceil);
    case Op::Trunc: return emit_rounding(out, instruction, GLSLstd450Trunc);
    case Op::Round: return emit_rounding(out, instruction, GLSLstd450RoundEven);
    case Op::Sqrt: return glsl(GLSLstd450Sqrt);
    case Op::Rsqrt: return glsl(GLSLstd450InverseSqrt);
    case Op::Exp: return glsl(GLSLstd450Exp);
    case Op::Exp2: return glsl(GLSLstd450Exp2);
    case Op::Log: return glsl(GLSLstd450Log);
    case Op::Log2: return glsl(GLSLstd450Log2);
    case Op::Sin: return glsl(GLSLstd450Sin);
    case Op::Cos: return glsl(GLSLstd450Cos);
    case Op::Eq: return core(spv::OpFOrdEqual);
    case Op::Ne: return core(spv::OpFUnordNotEqual);
    case Op::Lt: return core(spv::OpFOrdLessThan);
    case Op::Le: return core(spv::OpFOrdLessThanEqual);
    default: out.unexpected(instruction);
  }
}

// SPIR-V leaves a conversion undefined if the result does not fit, so only numbers that do fit get as far as that.
Word saturate(Emitter& out, Word x, DType from, DType to) {
  const bool sign = is_signed_integer(to);
  const double past_largest = std::ldexp(1.0, static_cast<int>(ir::bits_of(to)) - (sign ? 1 : 0));
  const Word high = out.number(from, detail::encode_float(past_largest, from));
  const Word low = out.number(from, detail::encode_float(sign ? -past_largest : 0, from));
  const auto test = [&](spv::Op op, Word a, Word b) { return out.apply(op, DType::Bool, {a, b}); };

  const Word fits = test(spv::OpLogicalAnd, test(spv::OpFOrdLessThan, low, x), test(spv::OpFOrdLessThan, x, high));
  const Word safe = out.select(from, fits, x, out.number(from, 0));
  Word result = out.apply(sign ? spv::OpConvertFToS : spv::OpConvertFToU, to, {safe});
  if (sign) result = out.select(to, test(spv::OpFOrdLessThanEqual, x, low), out.number(to, ir::sign_bit(to)), result);
  return out.select(to, test(spv::OpFOrdLessThanEqual, high, x), out.number(to, ir::largest_bits(to)), result);
}

// Drivers take a conversion to f16 and back for no change, so an f16 that is not fresh from memory is hidden.
Word emit_float_cast(Emitter& out, const Instruction& cast) {
  Word x = out.operand(cast, 0);
  const Instruction& source = out.kernel()[cast.operands[0]];
  if (source.type == DType::F16 && ir::family_of(source.op) != ir::Family::Memory) {
    x = out.bitcast(hidden(out, out.bitcast(x, DType::F16, DType::U16), DType::U16), DType::U16, DType::F16);
  }
  return pin(out, cast, out.apply(spv::OpFConvert, cast.type, {x}));
}

Word emit_select(Emitter& out, const Instruction& select) {
  const DType carrier = carrier_of(select.type);
  const auto side = [&](std::size_t place) { return out.bitcast(out.operand(select, place), select.type, carrier); };
  const Word chosen = out.apply(spv::OpSelect, carrier, {out.operand(select, 0), side(1), side(2)});
  return out.bitcast(chosen, carrier, select.type);
}

Word emit_cast(Emitter& out, const Instruction& cast) {
  Word x = out.operand(cast, 0);
  const DType from = out.operand_type(cast, 0);
  const bool computed = ir::family_of(out.kernel()[cast.operands[0]].op) != ir::Family::Memory;
  if (is_integer(from) && size_of(from) < 4 && computed && out.features().has_nvidia_faults) x = hidden(out, x, from);
  const DType to = cast.type;
  if (to == DType::Bool) {
    return out.apply(is_float(from) ? spv::OpFUnordNotEqual : spv::OpINotEqual, to, {x, out.number(from, 0)});
  }
  if (from == DType::Bool) {
    return out.select(to, x, out.number(to, is_float(to) ? detail::encode_float(1, to) : 1), out.number(to, 0));
  }
  if (is_float(from)) return is_float(to) ? emit_float_cast(out, cast) : saturate(out, x, from, to);
  if (is_float(to)) return out.apply(is_signed_integer(from) ? spv::OpConvertSToF : spv::OpConvertUToF, to, {x});
  return out.resize(x, from, to);
}

}  // namespace

DType carrier_of(DType dtype) { return is_float(dtype) ? ir::as_unsigned(dtype) : dtype; }

std::vector<bool> contracted_products(const ir::Kernel& kernel) {
  std::vector<std::uint32_t> uses(kernel.size());
  for (const Instruction& instruction : kernel.body) {
    for (const ir::Id id : instruction.operands) ++uses[id];
  }
  std::vector<bool> contracted(kernel.size());
  for (const Instruction& sum : kernel.body) {
    if ((sum.op != Op::Add && sum.op != Op::Sub) || !is_float(sum.type) || sum.precision == ir::Precision::Exact) {
      continue;
    }
    for (const ir::Id id : sum.operands) {
      if (kernel[id].op == Op::Mul && kernel[id].precision != ir::Precision::Exact && uses[id] == 1) {
        contracted[id] = true;
        break;
      }
    }
  }
  return contracted;
}

Word emit_arithmetic(Emitter& out, const Instruction& instruction, const std::vector<bool>& contracted) {
  const DType dtype = out.operand_type(instruction, 0);
  if (dtype == DType::Bool) return emit_logic(out, instruction);
  if (is_integer(dtype)) return emit_integer(out, instruction, dtype);
  if (instruction.op == Op::Add || instruction.op == Op::Sub) return emit_sum(out, instruction, contracted);
  if (dtype == DType::F16 && (instruction.op == Op::Neg || instruction.op == Op::Abs)) {
    return emit_f16_sign(out, instruction);
  }
  return emit_float(out, instruction);
}

Word emit_conversion(Emitter& out, const Instruction& instruction) {
  const Word x = out.operand(instruction, 0);
  const DType from = out.operand_type(instruction, 0);
  switch (instruction.op) {
    case Op::Select: return emit_select(out, instruction);
    case Op::Cast: return emit_cast(out, instruction);
    case Op::Bitcast: return out.bitcast(x, from, instruction.type);
    case Op::AssumeUniform: return x;
    default: out.unexpected(instruction);
  }
}

}  // namespace cubelet::spirv
