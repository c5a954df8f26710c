// Picks LLVM's instruction or intrinsic for each operation, and spells out those that it would do slowly or by a call.
#include "codegen/llvm/arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/llvm/soft_fma.hpp"
#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::codegen::llvm {

using ir::Op;

namespace {

[[noreturn]] void not_lowered(Op op) {
  fail(ErrorKind::Internal, "the operation {} reached the LLVM generator, which lacks it", ir::info(op).name);
}

}  // namespace

std::string Arithmetic::flags() const {
  switch (precision_) {
    case ir::Precision::Exact: return "";
    case ir::Precision::Normal: return " contract";
    // With nnan or ninf, a NaN in an idle lane would be poison.
    default: return " reassoc nsz arcp contract afn";
  }
}

Value Arithmetic::evaluate(const ir::Instruction& instruction, DType dtype, const std::vector<Value>& operands) const {
  const Value& first = operands[0];
  switch (instruction.op) {
    case Op::Select: return out_.select(first, operands[1], operands[2]);
    case Op::Cast: return cast(first, dtype, instruction.type);
    case Op::Bitcast: return out_.convert("bitcast", first, type_of(instruction.type).with_lanes(first.type.lanes));
    default: return apply(instruction.op, dtype, operands);
  }
}

Value Arithmetic::apply(Op op, DType dtype, const std::vector<Value>& operands) const {
  return is_float(dtype) ? on_floats(op, operands) : on_integers(op, dtype, operands.front(), operands.back());
}

Value Arithmetic::on_integers(Op op, DType dtype, const Value& a, const Value& b) const {
  const std::string sign = is_signed_integer(dtype) ? "s" : "u";
  const Value never_poison = out_.constant(kBool, 0);
  const auto count = [&] {
    return b.constant ? out_.constant(b.type, *b.constant % b.type.bits) : out_.binary("and", b, b.type.bits - 1);
  };
  switch (op) {
    case Op::Add: return out_.binary("add", a, b);
    case Op::Sub: return out_.binary("sub", a, b);
    case Op::Mul: return out_.binary("mul", a, b);
    case Op::Div:
    case Op::Rem: return divide(op, dtype, a, b);
    case Op::Neg: return out_.binary("sub", out_.constant(a.type, 0), a);
    case Op::Abs: return is_signed_integer(dtype) ? out_.overloaded("abs", {a, never_poison}) : a;
    case Op::Min: return out_.overloaded(sign + "min", {a, b});
    case Op::Max: return out_.overloaded(sign + "max", {a, b});
    case Op::And: return dtype == DType::Bool ? out_.both(a, b) : out_.binary("and", a, b);
    case Op::Or: return dtype == DType::Bool ? out_.either(a, b) : out_.binary("or", a, b);
    case Op::Xor: return out_.binary("xor", a, b);
    case Op::Not: return dtype == DType::Bool ? out_.negate(a) : out_.binary("xor", a, ~std::uint64_t{0});
    case Op::Shl: return out_.binary("shl", a, count());
    case Op::Shr: return out_.binary(is_signed_integer(dtype) ? "ashr" : "lshr", a, count());
    case Op::MulHi: {
      const Type wide = a.type.integers(2 * a.type.bits);
      const Value left = out_.convert(is_signed_integer(dtype) ? "sext" : "zext", a, wide);
      const Value product = out_.binary("mul", left, out_.convert(is_signed_integer(dtype) ? "sext" : "zext", b, wide));
      return out_.convert("trunc", out_.binary("lshr", product, a.type.bits), a.type);
    }
    case Op::AddSat: return out_.overloaded(sign + "add.sat", {a, b});
    case Op::SubSat: return out_.overloaded(sign + "sub.sat", {a, b});
    case Op::Popcount: return out_.overloaded("ctpop", {a});
    case Op::LeadingZeros: return out_.overloaded("ctlz", {a, never_poison});
    case Op::TrailingZeros: return out_.overloaded("cttz", {a, never_poison});
    case Op::ReverseBits: return out_.overloaded("bitreverse", {a});
    case Op::Eq: return out_.compare("eq", a, b);
    case Op::Ne: return out_.compare("ne", a, b);
    case Op::Lt: return out_.compare(sign + "lt", a, b);
    case Op::Le: return out_.compare(sign + "le", a, b);
    default: not_lowered(op);
  }
}

Value Arithmetic::divide(Op op, DType dtype, const Value& a, const Value& b) const {
  const std::string sign = is_signed_integer(dtype) ? "s" : "u";
  if (a.type.lanes == 0 || b.constant || a.type.bits == 64) {
    return out_.binary(sign + (op == Op::Div ? "div" : "rem"), a, b);
  }
  // No vector unit divides integers. In a float with more bits than they have, the quotient cannot round up to the
  // next whole number.
  const Type real = a.type.floats(a.type.bits == 32 ? 64 : 32);
  const Value dividend = out_.convert(sign + "itofp", a, real);
  const Value ratio = out_.binary("fdiv", dividend, out_.convert(sign + "itofp", b, real));
  const Value quotient = out_.convert("fpto" + sign + "i", ratio, a.type);
  return op == Op::Div ? quotient : out_.binary("sub", a, out_.binary("mul", quotient, b));
}

Value Arithmetic::on_floats(Op op, const std::vector<Value>& operands) const {
  const Value& a = operands.front();
  const Value& b = operands.back();
  switch (op) {
    case Op::Add: return out_.binary("fadd" + flags(), a, b);
    case Op::Sub: return out_.binary("fsub" + flags(), a, b);
    case Op::Mul: return out_.binary("fmul" + flags(), a, b);
    case Op::Div: return out_.binary("fdiv" + flags(), a, b);
    case Op::Neg: return out_.instruction(a.type, "fneg " + a.text());
    case Op::Abs: return out_.overloaded("fabs", operands);
    case Op::Min:
    case Op::Max:
    case Op::FMin:
    case Op::FMax: return extreme(op, a, b);
    case Op::Eq: return out_.compare("oeq", a, b);
    case Op::Ne: return out_.compare("une", a, b);
    case Op::Lt: return out_.compare("olt", a, b);
    case Op::Le: return out_.compare("ole", a, b);
    case Op::Fma: return machine_.has_fma ? out_.overloaded("fma", operands) : soft_fma(out_, a, operands[1], b);
    case Op::Copysign: return out_.overloaded("copysign", operands);
    case Op::Floor: return out_.overloaded("floor", operands);
    case Op::Ceil: return out_.overloaded("ceil", operands);
    case Op::Trunc: return out_.overloaded("trunc", operands);
    case Op::Round: return out_.overloaded("roundeven", operands);
    case Op::Sqrt: return out_.overloaded("sqrt", operands, flags());
    case Op::Rsqrt: return reciprocal_root(a);
    default: not_lowered(op);
  }
}

Value Arithmetic::reciprocal_root(const Value& x) const {
  const Value one = out_.real(x.type, 1);
  if (!machine_.has_fine_estimates || x.type.bits != 32 || precision_ != ir::Precision::Normal) {
    return out_.binary("fdiv" + flags(), one, on_floats(Op::Sqrt, {x}));  // LLVM estimates this one if it is Fast.
  }
  // One step of Newton's method takes 14 bits to within 2 ULP, in half the time of a root and a division.
  const Value estimate = estimate_reciprocal_root(x);
  const Value error = out_.overloaded("fma", {on_floats(Op::Neg, {out_.binary("fmul", x, estimate)}), estimate, one});
  const Value refined =
      out_.overloaded("fma", {error, out_.binary("fmul", estimate, out_.real(x.type, 0.5)), estimate});
  return out_.select(out_.compare("ord", error, error), refined, estimate);  // It is exact for zero and infinity.
}

Value Arithmetic::estimate_reciprocal_root(const Value& x) const {
  if (x.type.lanes == 0) return out_.extract(estimate_reciprocal_root(out_.splat(x, 4)), 0);
  if (x.type.lanes > machine_.plane_dim) {
    const Value lower = estimate_reciprocal_root(out_.half(x, 0));
    return out_.join(lower, estimate_reciprocal_root(out_.half(x, 1)));
  }
  const Value every_lane = out_.constant(kBool.integers(std::max(x.type.lanes, 8)), ~std::uint64_t{0});
  return out_.intrinsic(x.type, fmt::format("x86.avx512.rsqrt14.ps.{}", 8 * x.type.bytes()), {x, x, every_lane});
}

Value Arithmetic::extreme(Op op, const Value& a, const Value& b) const {
  const bool least = op == Op::Min || op == Op::FMin;
  const bool skips_nan = op == Op::FMin || op == Op::FMax;
  if (machine_.architecture == Architecture::Arm && !skips_nan) {
    return out_.overloaded(least ? "minimum" : "maximum", {a, b});
  }
  // This is one instruction on x86. It gives its second operand for a tie and for a NaN.
  const auto pick = [&](const Value& x, const Value& y) {
    return out_.select(out_.compare(least ? "olt" : "ogt", x, y), x, y);
  };
  if (precision_ == ir::Precision::Fast) return pick(a, b);
  const Value picked = pick(a, b);
  if (skips_nan) return out_.select(out_.compare("uno", b, b), a, picked);

  // The two orders differ only for zeros and NaN. Merging their bits keeps a NaN, and gives the sign of a minimum.
  const Type bits = a.type.integers(a.type.bits);
  const Value one = out_.convert("bitcast", picked, bits);
  const Value other = out_.convert("bitcast", pick(b, a), bits);
  Value merged = out_.binary("or", one, other);
  if (!least) {
    const Value signs_differ = out_.binary("and", out_.binary("xor", one, other), std::uint64_t{1} << (bits.bits - 1));
    merged = out_.binary("xor", merged, signs_differ);
  }
  return out_.convert("bitcast", merged, a.type);
}

Value Arithmetic::cast(const Value& value, DType from, DType to) const {
  const Type type = type_of(to).with_lanes(value.type.lanes);
  if (to == DType::Bool) return out_.compare(is_float(from) ? "une" : "ne", value, 0);
  // LLVM moves a select of the lesser of two floats before their extension, and then mixes up -0 and +0.
  const auto extend = [&](const Value& narrow) {
    return out_.overloaded("arithmetic.fence", {out_.convert("fpext", narrow, type)});
  };
  if (from == DType::F16) return extend(out_.convert("bitcast", value, type.floats(16)));
  if (to == DType::F16) return out_.convert("bitcast", out_.convert("fptrunc", value, type.floats(16)), type);
  const bool narrows = type.bits < value.type.bits;
  if (is_float(from) && is_float(to)) return narrows ? out_.convert("fptrunc", value, type) : extend(value);
  if (is_float(from)) return saturate(value, to);
  if (is_float(to)) return out_.convert(is_signed_integer(from) ? "sitofp" : "uitofp", value, type);
  return out_.convert(narrows ? "trunc" : is_signed_integer(from) ? "sext" : "zext", value, type);
}

Value Arithmetic::saturate(const Value& value, DType to) const {
  const Type type = type_of(to).with_lanes(value.type.lanes);
  const std::string operation = is_signed_integer(to) ? "fptosi" : "fptoui";
  if (machine_.architecture == Architecture::Arm) {
    return out_.intrinsic(type, fmt::format("{}.sat.{}.{}", operation, type.suffix(), value.type.suffix()), {value});
  }
  // On x86 that intrinsic works a lane at a time. Here the selects discard every conversion that is out of range.
  const double end = std::ldexp(1.0, type.bits - (is_signed_integer(to) ? 1 : 0));
  const Value lowest = out_.real(value.type, is_signed_integer(to) ? -end : 0);
  const Value raised = out_.select(out_.compare("ogt", value, lowest), value, lowest);
  const Value too_large = out_.compare("oge", value, out_.real(value.type, end));
  const Value result =
      out_.select(too_large, out_.constant(type, ir::largest_bits(to)), out_.convert(operation, raised, type));
  return is_signed_integer(to) ? out_.select(out_.compare("uno", value, value), out_.constant(type, 0), result)
                               : result;
}

std::uint64_t Arithmetic::identity(Op op, DType dtype) {
  const bool real = is_float(dtype);
  switch (op) {
    case Op::Add: return real ? ir::sign_bit(dtype) : 0;
    case Op::Mul: return real ? detail::encode_float(1, dtype) : 1;
    case Op::Min: return real ? ir::infinity_bits(dtype) : ir::largest_bits(dtype);
    case Op::Max: return is_unsigned_integer(dtype) ? 0 : ir::sign_bit(dtype) | (real ? ir::infinity_bits(dtype) : 0);
    case Op::And: return ir::mask_of(dtype);
    default: return 0;
  }
}

Value Arithmetic::reduce(Op op, DType dtype, const Value& vector, const Value& mask) const {
  Value rest = out_.select(mask, vector, out_.constant(vector.type, identity(op, dtype)));
  while (rest.type.lanes > 2) {
    rest = apply(op, dtype, {out_.half(rest, 0), out_.half(rest, 1)});
  }
  return apply(op, dtype, {out_.extract(rest, 0), out_.extract(rest, 1)});
}

}  // namespace cubelet::codegen::llvm
