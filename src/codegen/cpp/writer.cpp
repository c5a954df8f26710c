// Names and literals.
#include "codegen/cpp/writer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/types.hpp"

namespace cubelet::codegen::cpp {
namespace {

template <class Float>
std::string float_literal(Float value, std::string_view suffix, std::string as_bits) {
  if (value != 0 && !std::isnormal(value)) return as_bits;
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  text += suffix;
  return std::signbit(value) ? "(" + text + ")" : text;
}

}  // namespace

std::string literal(DType type, std::uint64_t bits) {
  switch (type) {
    case DType::Bool: return bits != 0 ? "true" : "false";
    case DType::U32: return fmt::format("{}u", bits);
    case DType::U64: return fmt::format("{}ull", bits);
    case DType::F32:
      return float_literal(std::bit_cast<float>(static_cast<std::uint32_t>(bits)), "f",
                           fmt::format("__uint_as_float({:#x}u)", bits));
    case DType::F64:
      return float_literal(std::bit_cast<double>(bits), "", fmt::format("__longlong_as_double(i64({:#x}ull))", bits));
    default: break;
  }
  // The least integer has no literal: its magnitude does not fit.
  if (!is_signed_integer(type) || bits == ir::sign_bit(type)) return fmt::format("{}({:#x}u)", name_of(type), bits);
  const std::int64_t value = ir::sign_extend(bits, type);
  return type == DType::I32 && value >= 0 ? std::to_string(value) : fmt::format("{}({})", name_of(type), value);
}

std::string parameter_name(std::uint64_t number, DType type) { return fmt::format("{}_{}", name_of(type), number); }

Writer::Writer(const ir::Kernel& kernel) : kernel(kernel) {
  for (const ir::Instruction& instruction : kernel.body) {
    if (instruction.op != ir::Op::GroupMultiply) continue;
    for (const ir::Id address : {instruction.operands[0], instruction.operands[1]}) {
      if (kernel.memory_of(kernel[address]).space == ir::Space::Local) flying_.insert(kernel[address].access.memory);
    }
  }
}

std::string Writer::value(ir::Id id) const {
  const ir::Instruction& instruction = kernel[id];
  if (instruction.op == ir::Op::Constant) return literal(instruction.type, instruction.immediate);
  if (instruction.op == ir::Op::Parameter) return parameter_name(instruction.immediate, instruction.type);
  return fmt::format("v{}", id);
}

std::string Writer::memory(std::uint32_t number) const {
  const ir::Memory& memory = kernel.memories[number];
  if (memory.space == ir::Space::Buffer) return fmt::format("{}{}", memory.writable ? "out" : "in", memory.binding);
  return fmt::format("{}{}", memory.space == ir::Space::Shared ? "shared" : "local", number);
}

void Writer::attribute_to(Location where) {
  // The compiler puts the name into PTX, whose assembler takes only ASCII and knows no escapes.
  std::string file = where.file;
  std::replace_if(file.begin(), file.end(), [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '_');
  directive_ = fmt::format("#line {} \"{}\"\n", where.line, file);
}

void Writer::define(ir::Id id, std::string_view expression) {
  line("const {} {} = {};", name_of(kernel[id].type), value(id), expression);
}

std::string bit_cast(const std::string& expression, DType from, DType to) {
  const auto is_real = [](DType type) { return type == DType::F32 || type == DType::F64; };
  if (from == to) return expression;
  if (!is_real(from) && !is_real(to)) return fmt::format("{}({})", name_of(to), expression);
  if (from == DType::F32) return fmt::format("__float_as_{}({})", is_signed_integer(to) ? "int" : "uint", expression);
  if (to == DType::F32) return fmt::format("__{}_as_float({})", is_signed_integer(from) ? "int" : "uint", expression);
  if (from == DType::F64) return fmt::format("{}(__double_as_longlong({}))", name_of(to), expression);
  return fmt::format("__longlong_as_double(i64({}))", expression);
}

std::string Writer::helpers() const {
  std::string text;
  for (const std::string& helper : helpers_) text += helper + "\n\n";
  return text;
}

}  // namespace cubelet::codegen::cpp
