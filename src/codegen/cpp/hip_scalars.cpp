// Arithmetic, conversions and math functions in HIP C++. Only what is an instruction or little more is here: the rest
// is Cubelet's own software, whose bounds are tested on other devices.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "codegen/cpp/hip.hpp"
#include "codegen/cpp/scalars.hpp"
#include "codegen/cpp/writer.hpp"
#include "ir/types.hpp"

namespace cubelet::codegen::cpp {
namespace {

using ir::Op;
using ir::Precision;

/// A call to an addition, subtraction or multiplication that is never contracted with another.
Expression uncontracted(Op op, std::string_view type) {
  const std::string name = fmt::format("exact_{}", ir::info(op).name);
  return {
      call(name, op).pattern,
      fmt::format("__device__ inline {0} {1}({0} a, {0} b) {{\n#pragma clang fp contract(off)\n  return a {2} b;\n}}",
                  type, name, symbol(op))};
}

/// The statement has no instruction, and keeps its operand in a scalar register.
Expression hidden(DType type) {
  return {
      "hidden({0})",
      fmt::format("__device__ inline {0} hidden({0} a) {{\n  asm(\"\" : \"+s\"(a));\n  return a;\n}}", name_of(type))};
}

bool may_contract(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Mul; }

MaybeExpression in_half_precision(Op op, Precision precision) {
  if (!may_contract(op) && op != Op::Fma) return std::nullopt;
  Expression result = call("__builtin_fmaf16", Op::Fma);
  if (op != Op::Fma) result = precision == Precision::Exact ? uncontracted(op, "_Float16") : infix(op);
  const auto half = [](int place) { return fmt::format("__builtin_bit_cast(_Float16, {{{}}})", place); };
  result.pattern =
      fmt::format("__builtin_bit_cast(f16, {})", fmt::format(fmt::runtime(result.pattern), half(0), half(1), half(2)));
  return result;
}

/// The hardware's logarithm and exponential have the base 2, and its angles count turns.
MaybeExpression by_approximate_instruction(Op op) {
  switch (op) {
    case Op::Div: return Expression{"{0} * __builtin_amdgcn_rcpf({1})"};
    case Op::Sqrt: return call("__builtin_amdgcn_sqrtf", op);
    case Op::Rsqrt: return call("__builtin_amdgcn_rsqf", op);
    case Op::Exp2: return call("__builtin_amdgcn_exp2f", op);
    case Op::Exp: return Expression{"__builtin_amdgcn_exp2f({0} * 1.442695041f)"};
    case Op::Exp10: return Expression{"__builtin_amdgcn_exp2f({0} * 3.321928095f)"};
    case Op::Log2: return call("__builtin_amdgcn_logf", op);
    case Op::Log: return Expression{"__builtin_amdgcn_logf({0}) * 0.693147181f"};
    case Op::Log10: return Expression{"__builtin_amdgcn_logf({0}) * 0.301029996f"};
    case Op::Sin:
    case Op::Cos:
      // Some cards take only angles of up to 256 turns.
      return Expression{
          fmt::format("__builtin_amdgcn_{}f(__builtin_amdgcn_fractf({{0}} * 0.159154943f))", ir::info(op).name)};
    default: return std::nullopt;
  }
}

/// Those whose instruction is within 1 ULP, once subnormals are scaled out of its way. The compiler does that for the
/// exponentials.
MaybeExpression by_scaled_instruction(Op op) {
  switch (op) {
    case Op::Exp: return call("__builtin_expf", op);
    case Op::Exp2: return call("__builtin_exp2f", op);
    case Op::Rsqrt:
      return Expression{
          "__builtin_amdgcn_rsqf({0} * ({0} < 0x1p-126f ? 0x1p24f : 1)) * ({0} < 0x1p-126f ? 0x1p12f : 1)"};
    default: return std::nullopt;
  }
}

/// C++ leaves a number out of range undefined, so only one within it is converted.
Expression saturating(DType from, DType to) {
  const auto real = [&](double value) {
    return literal(from, from == DType::F32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                            : std::bit_cast<std::uint64_t>(value));
  };
  const double end = std::ldexp(1.0, static_cast<int>(ir::bits_of(to)) - (is_signed_integer(to) ? 1 : 0));
  const std::string rest =
      fmt::format("{{0}} >= {} ? {} : {}({{0}})", real(end), literal(to, ir::largest_bits(to)), name_of(to));
  if (!is_signed_integer(to)) return {"!({0} > 0) ? 0 : " + rest};
  return {fmt::format("{{0}} != {{0}} ? 0 : {{0}} <= {} ? {} : {}", real(-end), literal(to, ir::sign_bit(to)), rest)};
}

}  // namespace

MaybeExpression Hip::cast(DType from, DType to) const {
  if (from == DType::F16 && to == DType::F32) return Expression{"f32(__builtin_bit_cast(_Float16, {0}))"};
  if (from == DType::F32 && to == DType::F16) return Expression{"__builtin_bit_cast(f16, _Float16({0}))"};
  if (from == DType::BF16 && to == DType::F32) return Expression{"__uint_as_float(u32({0}) << 16)"};
  if (size_of(from) >= 4 && is_integer(to)) return saturating(from, to);
  return std::nullopt;
}

MaybeExpression Hip::on_integers(Op op, DType type) const {
  if (size_of(type) < 4) return std::nullopt;
  const bool is_long = size_of(type) == 8;
  const auto on_word = [&](std::string_view function) {
    return fmt::format("__builtin_{}{}({{0}})", function, is_long ? "ll" : "");
  };
  switch (op) {
    case Op::MulHi:
      return Expression{fmt::format("({} {}){{0}} * {{1}} >> {}", is_signed_integer(type) ? "signed" : "unsigned",
                                    is_long ? "__int128" : "long long", ir::bits_of(type))};
    case Op::Popcount: return Expression{on_word("popcount")};
    case Op::LeadingZeros:
    case Op::TrailingZeros:
      return Expression{
          fmt::format("{{0}} == 0 ? {} : {}", ir::bits_of(type), on_word(op == Op::LeadingZeros ? "clz" : "ctz"))};
    case Op::ReverseBits: return call(fmt::format("__builtin_bitreverse{}", ir::bits_of(type)), op);
    default: return std::nullopt;
  }
}

MaybeExpression Hip::on_floats(const ir::Kernel& kernel, const ir::Instruction& instruction, DType type) const {
  const Op op = instruction.op;
  const Precision precision = instruction.precision;
  if (size_of(type) < 4) return type == DType::F16 ? in_half_precision(op, precision) : std::nullopt;
  if (const auto place = place_of_zero(kernel, instruction)) return with_hidden_zero(op, type, *place, hidden(type));
  if (type == DType::F32) {
    MaybeExpression own = precision == Precision::Fast ? by_approximate_instruction(op) : by_scaled_instruction(op);
    if (own) return own;
  }
  if (may_contract(op) && precision == Precision::Exact) return uncontracted(op, name_of(type));
  const auto built_in = [&](std::string_view name) {
    return call(fmt::format("__builtin_{}{}", name, type == DType::F32 ? "f" : ""), op);
  };
  switch (op) {
    case Op::Neg: return Expression{"-{0}"};
    case Op::Abs: return built_in("fabs");
    case Op::Round: return built_in("rint");
    case Op::Min:
    case Op::Max: {
      const Expression skipping = built_in(op == Op::Min ? "fmin" : "fmax");
      return precision == Precision::Fast ? skipping : keeping_nan(skipping);
    }
    case Op::Fma:
    case Op::FMin:
    case Op::FMax:
    case Op::Copysign:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Sqrt: return built_in(ir::info(op).name);
    case Op::Rem: return std::nullopt;
    default: return symbol(op).empty() ? std::nullopt : MaybeExpression(infix(op));
  }
}

}  // namespace cubelet::codegen::cpp
