// Spells operations as WGSL expressions, around the faults of the compilers that read them.
#include "codegen/wgsl/expressions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/wgsl/syntax.hpp"
#include "ir/fail.hpp"
#include "ir/types.hpp"

namespace cubelet::wgsl {
namespace {

using ir::Op;
using Operands = std::span<const std::string>;

struct Spelling {
  Op op;
  std::string_view text;
};

constexpr auto kOperators = std::to_array<Spelling>({
    {Op::Add, "+"},
    {Op::Sub, "-"},
    {Op::Mul, "*"},
    {Op::Div, "/"},
    {Op::Rem, "%"},
    {Op::And, "&"},
    {Op::Or, "|"},
    {Op::Xor, "^"},
    {Op::Shl, "<<"},
    {Op::Shr, ">>"},
    {Op::Eq, "=="},
    {Op::Ne, "!="},
    {Op::Lt, "<"},
    {Op::Le, "<="},
});

constexpr auto kBuiltins = std::to_array<Spelling>({
    {Op::Abs, "abs"},
    {Op::Min, "min"},
    {Op::Max, "max"},
    {Op::Popcount, "countOneBits"},
    {Op::LeadingZeros, "countLeadingZeros"},
    {Op::TrailingZeros, "countTrailingZeros"},
    {Op::ReverseBits, "reverseBits"},
    {Op::Fma, "fma"},
    {Op::FMin, "min"},
    {Op::FMax, "max"},
    {Op::Floor, "floor"},
    {Op::Ceil, "ceil"},
    {Op::Trunc, "trunc"},
    {Op::Round, "round"},
    {Op::Sqrt, "sqrt"},
    {Op::Rsqrt, "inverseSqrt"},
    {Op::Exp, "exp"},
    {Op::Exp2, "exp2"},
    {Op::Log, "log"},
    {Op::Log2, "log2"},
    {Op::Sin, "sin"},
    {Op::Cos, "cos"},
    {Op::PlaneSum, "subgroupAdd"},
    {Op::PlaneProduct, "subgroupMul"},
    {Op::PlaneMin, "subgroupMin"},
    {Op::PlaneMax, "subgroupMax"},
    {Op::PlaneInclusiveSum, "subgroupInclusiveAdd"},
    {Op::PlaneExclusiveSum, "subgroupExclusiveAdd"},
    {Op::PlaneInclusiveProduct, "subgroupInclusiveMul"},
    {Op::PlaneExclusiveProduct, "subgroupExclusiveMul"},
    {Op::PlaneAll, "subgroupAll"},
    {Op::PlaneAny, "subgroupAny"},
});

std::string_view find(std::span<const Spelling> table, Op op) {
  const auto row = std::find_if(table.begin(), table.end(), [&](const Spelling& entry) { return entry.op == op; });
  return row == table.end() ? std::string_view() : row->text;
}

std::string convert(const std::string& value, DType from, DType to) {
  return from == to ? value : fmt::format("{}({})", type_name(to), value);
}

std::string from_table(Op op, Operands operands) {
  if (const std::string_view sign = find(kOperators, op); !sign.empty()) {
    return fmt::format("{} {} {}", operands[0], sign, operands[1]);
  }
  if (!has_builtin(op)) fail(ErrorKind::Internal, "WGSL has no {}, which should have been lowered", ir::info(op).name);
  std::string call = fmt::format("{}({}", find(kBuiltins, op), operands[0]);
  for (const std::string& operand : operands.subspan(1)) call += ", " + operand;
  return call + ")";
}

// Drivers may take it that a float equals itself, so this looks at the bits.
std::string is_nan(const std::string& value, DType type) {
  if (type == DType::F16) return is_nan(convert(value, type, DType::F32), DType::F32);
  const DType word = ir::as_unsigned(type);
  return fmt::format("({} & {}) > {}", bitcast(value, type, word), literal(word, ir::sign_bit(type) - 1),
                     literal(word, ir::infinity_bits(type)));
}

std::string comparison(Op op, DType type, Operands operands) {
  if (!is_float(type) || op == Op::Lt) return from_table(op, operands);
  if (operands[0] == operands[1]) {
    return op == Op::Ne ? is_nan(operands[0], type) : fmt::format("!({})", is_nan(operands[0], type));
  }
  // wgpu's != on floats is false for a NaN.
  return op == Op::Ne ? fmt::format("!({})", from_table(Op::Eq, operands)) : from_table(op, operands);
}

// WGSL saturates at the largest float that fits, which may be less than the largest integer, and leaves NaN open.
std::string saturate(const std::string& value, DType from, DType to) {
  const double too_large = std::ldexp(1, static_cast<int>(ir::bits_of(to)) - (is_signed_integer(to) ? 1 : 0));
  return fmt::format("select(select({}, {}, {} >= {}), {}, {})", convert(value, from, to),
                     literal(to, ir::largest_bits(to)), value, literal(from, detail::encode_float(too_large, from)),
                     literal(to, 0), is_nan(value, from));
}

std::string cast(const std::string& value, DType from, DType to) {
  if (to == DType::Bool) return comparison(Op::Ne, from, std::array{value, literal(from, 0)});
  if (from == DType::Bool) {
    const std::uint64_t one = is_float(to) ? detail::encode_float(1, to) : 1;
    return fmt::format("select({}, {}, {})", literal(to, 0), literal(to, one), value);
  }
  if (is_float(to)) return convert(value, from, to);
  if (is_float(from)) return saturate(value, from, to);
  // The source's sign decides how it is extended, so the size changes first.
  const DType resized = is_signed_integer(from) ? ir::as_signed(to) : ir::as_unsigned(to);
  return bitcast(convert(value, from, resized), resized, to);
}

std::string arithmetic(Op op, DType type, Operands operands) {
  const std::string& a = operands[0];
  switch (op) {
    case Op::Neg: return is_float(type) ? "-" + a : fmt::format("{} - {}", literal(type, 0), a);
    case Op::Not: return (type == DType::Bool ? "!" : "~") + a;
    case Op::Xor: return from_table(type == DType::Bool ? Op::Ne : op, operands);
    case Op::Rem:
      // wgpu's % becomes OpSRem, which Vulkan leaves undefined for negative numbers.
      return is_signed_integer(type) ? fmt::format("{0} - {0} / {1} * {1}", a, operands[1]) : from_table(op, operands);
    case Op::LeadingZeros:
    case Op::TrailingZeros: return bitcast(from_table(op, std::array{bitcast(a, type, DType::U32)}), DType::U32, type);
    default: return from_table(op, operands);
  }
}

std::string plane(const ir::Instruction& instruction, Operands operands) {
  constexpr std::string_view kWords = "xyzw";  // Of a ballot.
  switch (instruction.op) {
    case Op::PlaneBallot:
      if (instruction.immediate >= kWords.size()) return "0u";
      return fmt::format("subgroupBallot({}).{}", operands[0], kWords[instruction.immediate]);
    case Op::PlaneBroadcast:  // subgroupBroadcast takes only a constant.
    case Op::PlaneShuffle: return fmt::format("subgroupShuffle({}, {} & (plane_dim - 1u))", operands[0], operands[1]);
    case Op::PlaneShuffleXor:
      return fmt::format("subgroupShuffleXor({}, {} & (plane_dim - 1u))", operands[0], operands[1]);
    default: return from_table(instruction.op, operands);
  }
}

}  // namespace

bool has_builtin(Op op) { return !find(kBuiltins, op).empty(); }

std::string expression(const ir::Kernel& kernel, const ir::Instruction& instruction, Operands operands) {
  const DType source = kernel[instruction.operands[0]].type;
  switch (instruction.op) {
    case Op::Select: return fmt::format("select({}, {}, {})", operands[2], operands[1], operands[0]);
    case Op::Cast: return cast(operands[0], source, instruction.type);
    case Op::Bitcast: return bitcast(operands[0], source, instruction.type);
    case Op::Shl:
    case Op::Shr: {
      const auto count = kernel.constant(instruction.operands[1]);  // WGSL wants it as a u32.
      return from_table(instruction.op, std::array{operands[0], count ? literal(DType::U32, *count)
                                                                      : cast(operands[1], source, DType::U32)});
    }
    default: break;
  }
  switch (ir::family_of(instruction.op)) {
    case ir::Family::Comparison: return comparison(instruction.op, source, operands);
    case ir::Family::Plane: return plane(instruction, operands);
    default: return arithmetic(instruction.op, instruction.type, operands);
  }
}

}  // namespace cubelet::wgsl
