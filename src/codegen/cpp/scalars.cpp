// The operations on scalars that plain C++ has.
#include "codegen/cpp/scalars.hpp"

#include <array>

#include "codegen/cpp/writer.hpp"
#include "ir/types.hpp"

namespace cubelet::codegen::cpp {
namespace {

using ir::Op;

MaybeExpression by_operators(Op op, DType type) {
  // Signed overflow is undefined in C++, and narrow types are promoted to int, so what may wrap is done unsigned.
  const DType wrapping = size_of(type) == 8 ? DType::U64 : DType::U32;
  const std::string_view as = name_of(wrapping);
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Shl:
      return type == wrapping ? infix(op) : Expression{fmt::format("{0}({{0}}) {1} {0}({{1}})", as, symbol(op))};
    case Op::Neg: return Expression{fmt::format("0 - {}({{0}})", as)};
    case Op::Abs:
      return Expression{is_signed_integer(type) ? fmt::format("{{0}} < 0 ? 0 - {0}({{0}}) : {0}({{0}})", as) : "{0}"};
    case Op::Min: return Expression{"{0} < {1} ? {0} : {1}"};
    case Op::Max: return Expression{"{0} < {1} ? {1} : {0}"};
    case Op::Not: return Expression{type == DType::Bool ? "!{0}" : "~{0}"};
    default: return symbol(op).empty() ? std::nullopt : MaybeExpression(infix(op));
  }
}

MaybeExpression conversion(DType from, DType to, const Dialect& dialect) {
  const auto is_narrow = [](DType type) { return is_float(type) && size_of(type) < 4; };
  if (is_narrow(from) || is_narrow(to) || (is_float(from) && is_integer(to))) return dialect.cast(from, to);
  return Expression{to == DType::Bool ? "{0} != 0" : fmt::format("{}({{0}})", name_of(to))};
}

}  // namespace

Expression call(std::string_view function, Op op) {
  constexpr std::array<std::string_view, 4> kArguments{"", "{0}", "{0}, {1}", "{0}, {1}, {2}"};
  return {fmt::format("{}({})", function, kArguments[ir::info(op).operands])};
}

std::string_view symbol(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::Div: return "/";
    case Op::Rem: return "%";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Shl: return "<<";
    case Op::Shr: return ">>";
    case Op::Eq: return "==";
    case Op::Ne: return "!=";
    case Op::Lt: return "<";
    case Op::Le: return "<=";
    default: return {};
  }
}

Expression infix(Op op) { return {fmt::format("{{0}} {} {{1}}", symbol(op))}; }

Expression keeping_nan(const Expression& skipping) {
  return {"{0} != {0} || {1} != {1} ? {0} + {1} : " + skipping.pattern};
}

std::optional<std::size_t> place_of_zero(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  if ((instruction.op != Op::Lt && instruction.op != Op::Le) || instruction.precision == ir::Precision::Fast) {
    return std::nullopt;
  }
  for (const std::size_t place : {0U, 1U}) {
    const ir::Id operand = instruction.operands[place];
    if ((kernel.constant(operand).value_or(1) & ~ir::sign_bit(kernel[operand].type)) == 0) return place;
  }
  return std::nullopt;
}

Expression with_hidden_zero(Op op, DType type, std::size_t place, Expression hide) {
  const std::string zero = fmt::format(fmt::runtime(hide.pattern), literal(type, 0));
  hide.pattern = fmt::format("{} {} {}", place == 0 ? zero : "{0}", symbol(op), place == 1 ? zero : "{1}");
  return hide;
}

MaybeExpression scalar_expression(const ir::Kernel& kernel, const ir::Instruction& instruction,
                                  const Dialect& dialect) {
  const DType type = kernel[instruction.operands.back()].type;
  switch (instruction.op) {
    case Op::Select: return Expression{"{0} ? {1} : {2}"};
    case Op::Cast: return conversion(type, instruction.type, dialect);
    case Op::Bitcast: return Expression{bit_cast("{0}", type, instruction.type)};
    case Op::AssumeUniform: return Expression{"{0}"};
    default: break;
  }
  if (is_float(type)) return dialect.on_floats(kernel, instruction, type);
  if (MaybeExpression own = dialect.on_integers(instruction.op, type)) return own;
  return by_operators(instruction.op, type);
}

}  // namespace cubelet::codegen::cpp
