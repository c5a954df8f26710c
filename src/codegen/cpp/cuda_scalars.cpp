// Arithmetic and math functions in CUDA C++.
#include <algorithm>

#include "codegen/cpp/cuda.hpp"
#include "codegen/cpp/scalars.hpp"
#include "codegen/cpp/writer.hpp"
#include "ir/types.hpp"

namespace cubelet::codegen::cpp {
namespace {

using ir::Op;
using ir::Precision;

MaybeExpression on_bits(Op op, DType type) {
  if (size_of(type) < 4) return std::nullopt;
  const std::string_view suffix = size_of(type) == 8 ? "ll" : "";
  switch (op) {
    case Op::MulHi:
      return call(fmt::format("__{}mul{}hi", is_signed_integer(type) ? "" : "u", suffix.empty() ? "" : "64"), op);
    case Op::Popcount: return call(fmt::format("__popc{}", suffix), op);
    case Op::LeadingZeros: return call(fmt::format("__clz{}", suffix), op);
    case Op::TrailingZeros: return Expression{fmt::format("__clz{0}(__brev{0}({{0}}))", suffix)};
    case Op::ReverseBits: return call(fmt::format("__brev{}", suffix), op);
    default: return std::nullopt;
  }
}

/// ptxas 13 widens a 16-bit negation without wrapping it first, so that -(-32768) comes out as 32768. Whatever NVVM
/// could turn into one is done in 32 bits, in assembly, which it cannot narrow.
MaybeExpression on_shorts(Op op, DType type) {
  const auto wide = [](std::string_view instruction) { return ptx(instruction, DType::I32, DType::I32, 2); };
  if (op == Op::Add || op == Op::Sub) return wide(fmt::format("{}.s32", ir::info(op).name));
  if (op == Op::Mul) return wide("mul.lo.s32");
  if (op == Op::Neg || (op == Op::Abs && is_signed_integer(type))) {
    return ptx(fmt::format("{}.s32", ir::info(op).name), DType::I32, DType::I32, 1);
  }
  return std::nullopt;
}

MaybeExpression on_halves(Op op, DType type, Precision precision, Capability capability) {
  const std::string_view name = name_of(type);
  if (op == Op::Fma && (type == DType::F16 || capability >= 80))
    return ptx(fmt::format("fma.rn.{}", name), type, type, 3);
  if ((op != Op::Add && op != Op::Sub && op != Op::Mul) || (type == DType::BF16 && capability < 90))
    return std::nullopt;
  // With no rounding named, ptxas is free to contract.
  return ptx(fmt::format("{}{}.{}", ir::info(op).name, precision == Precision::Exact ? ".rn" : "", name), type, type,
             2);
}

MaybeExpression approximation(Op op) {
  switch (op) {
    case Op::Div: return call("__fdividef", op);
    case Op::Sqrt: return ptx("sqrt.approx.ftz.f32", DType::F32, DType::F32, 1);
    case Op::Rsqrt: return ptx("rsqrt.approx.ftz.f32", DType::F32, DType::F32, 1);
    case Op::Exp2: return ptx("ex2.approx.ftz.f32", DType::F32, DType::F32, 1);
    case Op::Exp:
    case Op::Exp10:
    case Op::Log:
    case Op::Log2:
    case Op::Log10:
    case Op::Sin:
    case Op::Cos:
    case Op::Tan: return call(fmt::format("__{}f", ir::info(op).name), op);
    default: return std::nullopt;
  }
}

MaybeExpression extremum(Op op, DType type, Precision precision, Capability capability) {
  const std::string_view name = ir::info(op).name;
  Expression skipping = call(fmt::format("f{}{}", name, type == DType::F32 ? "f" : ""), op);
  if (precision == Precision::Fast) return skipping;
  if (type == DType::F32 && capability >= 80) return ptx(fmt::format("{}.NaN.f32", name), type, type, 2);
  return keeping_nan(skipping);
}

MaybeExpression on_wide_floats(Op op, DType type, Precision precision, Capability capability) {
  const std::string_view suffix = type == DType::F32 ? "f" : "";
  if (precision == Precision::Fast && type == DType::F32) {
    if (MaybeExpression fast = approximation(op)) return fast;
    // The passes have cheaper forms of these than the built-in functions.
    if (op == Op::Erf || op == Op::Tanh) return std::nullopt;
  }
  // The built-in functions are longer than those of the passes, and need a stack.
  if (type == DType::F32 && (op == Op::Sin || op == Op::Cos)) return std::nullopt;
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
      if (precision != Precision::Exact) return infix(op);
      return call(fmt::format("__{}{}_rn", type == DType::F32 ? 'f' : 'd', ir::info(op).name), op);
    case Op::Neg: return Expression{"-{0}"};
    case Op::Min:
    case Op::Max: return extremum(op, type, precision, capability);
    case Op::Abs: return call(fmt::format("fabs{}", suffix), op);
    case Op::Rem: return call(fmt::format("fmod{}", suffix), op);
    case Op::Round: return call(fmt::format("rint{}", suffix), op);
    default: return symbol(op).empty() ? call(fmt::format("{}{}", ir::info(op).name, suffix), op) : infix(op);
  }
}

}  // namespace

char register_class(DType type) {
  if (type == DType::F32 || type == DType::F64) return type == DType::F32 ? 'f' : 'd';
  if (size_of(type) == 8) return 'l';
  return size_of(type) == 2 ? 'h' : 'r';
}

Expression ptx(std::string_view instruction, DType result, DType operands, int count) {
  std::string name(instruction);
  std::replace(name.begin(), name.end(), '.', '_');
  std::string parameters;
  std::string registers;
  std::string inputs;
  std::string arguments;
  for (int place = 0; place < count; ++place) {
    const char letter = static_cast<char>('a' + place);
    const std::string_view comma = place == 0 ? "" : ", ";
    parameters += fmt::format("{}{} {}", comma, name_of(operands), letter);
    registers += fmt::format(", %{}", place + 1);
    inputs += fmt::format("{}\"{}\"({})", comma, register_class(operands), letter);
    arguments += fmt::format("{}{{{}}}", comma, place);
  }
  return {
      fmt::format("{}({})", name, arguments),
      fmt::format("__device__ inline {0} {1}({2}) {{\n  {0} result;\n  asm(\"{3} %0{4};\" : \"={5}\"(result) : {6});\n"
                  "  return result;\n}}",
                  name_of(result), name, parameters, instruction, registers, register_class(result), inputs)};
}

MaybeExpression Cuda::on_integers(Op op, DType type) const {
  return size_of(type) == 2 ? on_shorts(op, type) : on_bits(op, type);
}

MaybeExpression Cuda::on_floats(const ir::Kernel& kernel, const ir::Instruction& instruction, DType type) const {
  if (size_of(type) == 2) return on_halves(instruction.op, type, instruction.precision, capability_);
  if (const auto place = place_of_zero(kernel, instruction)) {
    // ptxas folds this back in.
    return with_hidden_zero(instruction.op, type, *place, ptx(fmt::format("mov.{}", name_of(type)), type, type, 1));
  }
  return on_wide_floats(instruction.op, type, instruction.precision, capability_);
}

}  // namespace cubelet::codegen::cpp
