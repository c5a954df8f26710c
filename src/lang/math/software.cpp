// Finds the expansion for an instruction. 16-bit floats are computed in f32.
#include "lang/math/software.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "lang/expand.hpp"
#include "lang/math/functions.hpp"
#include "lang/math/pairs.hpp"
#include "lang/tracer.hpp"

namespace cubelet::lang {
namespace {

struct Function {
  Op op;
  Scalar (*unary)(const Scalar&) = nullptr;
  Scalar (*binary)(const Scalar&, const Scalar&) = nullptr;
};

constexpr std::array<Function, 42> kFunctions{{
    {Op::Div, nullptr, soft_divide},
    {Op::Rem, nullptr, soft_fmod},
    {Op::Remainder, nullptr, soft_remainder},
    {Op::Min, nullptr, soft_min},
    {Op::Max, nullptr, soft_max},
    {Op::FMin, nullptr, soft_fmin},
    {Op::FMax, nullptr, soft_fmax},
    {Op::Copysign, nullptr, soft_copysign},
    {Op::Atan2, nullptr, soft_atan2},
    {Op::Pow, nullptr, soft_pow},
    {Op::Hypot, nullptr, soft_hypot},
    {Op::Floor, soft_floor},
    {Op::Ceil, soft_ceil},
    {Op::Trunc, soft_trunc},
    {Op::Round, soft_round},
    {Op::Sqrt, soft_sqrt},
    {Op::Rsqrt, soft_rsqrt},
    {Op::Cbrt, soft_cbrt},
    {Op::Exp, soft_exp},
    {Op::Exp2, soft_exp2},
    {Op::Exp10, soft_exp10},
    {Op::Expm1, soft_expm1},
    {Op::Log, soft_log},
    {Op::Log2, soft_log2},
    {Op::Log10, soft_log10},
    {Op::Log1p, soft_log1p},
    {Op::Sin, soft_sin},
    {Op::Cos, soft_cos},
    {Op::Tan, soft_tan},
    {Op::Asin, soft_asin},
    {Op::Acos, soft_acos},
    {Op::Atan, soft_atan},
    {Op::Sinh, soft_sinh},
    {Op::Cosh, soft_cosh},
    {Op::Tanh, soft_tanh},
    {Op::Asinh, soft_asinh},
    {Op::Acosh, soft_acosh},
    {Op::Atanh, soft_atanh},
    {Op::Erf, soft_erf},
    {Op::Erfc, soft_erfc},
    {Op::Tgamma, soft_tgamma},
    {Op::Lgamma, soft_lgamma},
}};

Scalar on_wide_floats(Op op, const Scalar& a, const Scalar& b) {
  const auto* function = std::find_if(kFunctions.begin(), kFunctions.end(), [&](auto row) { return row.op == op; });
  if (function == kFunctions.end()) {
    fail(ErrorKind::Internal, "{} on {} has no expansion", ir::info(op).name, name_of(a.dtype()));
  }
  return function->unary != nullptr ? function->unary(a) : function->binary(a, b);
}

// The product of 16-bit floats is exact in f32, but the sum is not. An inexact one moves to the neighbour whose last
// bit is set, so that the rounding which follows cannot take it for a tie.
Scalar fma_to_odd(const Scalar& a, const Scalar& b, const Scalar& c) {
  const Scalar sum = fma(a, b, c);
  const Scalar lost = exact_sum(a * b, c).low;
  const Scalar toward_zero = bits(sum) - ((bits(sum) ^ bits(lost)) >> 31);
  return select(is_ordinary(lost), bit_cast(toward_zero | 1, DType::F32), sum);
}

// An f32 has more than twice the digits, so rounding its + - * / or sqrt again gives what rounding once would.
Scalar on_narrow_floats(Op op, std::span<const Scalar> operands, ir::Precision precision) {
  const DType type = operands[0].dtype();
  if (op == Op::Neg) return bit_cast(bits(operands[0]) ^ ir::sign_bit(type), type);
  if (op == Op::Abs) return bit_cast(magnitude_bits(operands[0]), type);
  if (op == Op::Copysign) return soft_copysign(operands[0], operands[1]);

  std::vector<Scalar> wide;
  wide.reserve(operands.size());
  for (const Scalar& operand : operands) wide.push_back(cast(operand, DType::F32));
  if (op == Op::Fma) {
    const bool fast = precision == ir::Precision::Fast;
    return cast(fast ? mad(wide[0], wide[1], wide[2]) : fma_to_odd(wide[0], wide[1], wide[2]), type);
  }
  const PrecisionScope as_given(precision);
  const Scalar result = wide.size() == 1 ? detail::call(op, {}, wide[0]) : detail::call(op, {}, wide[0], wide[1]);
  return ir::family_of(op) == ir::Family::Comparison ? result : cast(result, type);
}

}  // namespace

ir::Id lower_in_software(ir::Builder& builder, const DeviceProperties& properties, const ir::Instruction& instruction) {
  return expand(builder, properties, instruction.operands, [&](std::span<const Scalar> operands) -> Scalar {
    const PrecisionScope exact(ir::Precision::Exact);
    const Op op = instruction.op;
    const Scalar& a = operands.front();
    const Scalar& b = operands.back();
    if (op == Op::Cast) return soft_cast(a, instruction.type);
    if (is_integer(a.dtype())) return soft_integer(op, a, b);
    if (size_of(a.dtype()) < 4) return on_narrow_floats(op, operands, instruction.precision);
    if (instruction.precision == ir::Precision::Fast) {
      if (const std::optional<Scalar> cheaper = approximate(op, a, b)) return *cheaper;
    }
    return on_wide_floats(op, a, b);
  });
}

UsualCase lower_usual_case(ir::Builder& builder, const DeviceProperties& properties,
                           const ir::Instruction& instruction) {
  const Op op = instruction.op;
  const auto value = [&](std::span<const Scalar> operands) -> Scalar {
    const PrecisionScope exact(ir::Precision::Exact);
    if (op == Op::Div) return usual_quotient(operands[0], operands[1]);
    return op == Op::Sin ? usual_sin(operands[0]) : usual_cos(operands[0]);
  };
  const auto is_rare = [&](std::span<const Scalar> operands) -> Scalar {
    const PrecisionScope exact(ir::Precision::Exact);
    return op == Op::Div ? is_rare_quotient(operands[0], operands[1]) : is_huge_angle(operands[0]);
  };
  return {expand(builder, properties, instruction.operands, value),
          expand(builder, properties, instruction.operands, is_rare)};
}

}  // namespace cubelet::lang
