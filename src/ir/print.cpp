// The printer. It shows every field that has a meaning, which lets the hash be taken of its text.
#include "ir/print.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cmath>

#include "ir/types.hpp"

namespace cubelet::ir {
namespace {

template <class Enum, std::size_t Count>
const char* word(Enum value, const std::array<const char*, Count>& words) {
  return words[static_cast<std::size_t>(value)];
}

std::string print_constant(DType type, std::uint64_t bits) {
  if (type == DType::Bool) return bits != 0 ? "true" : "false";
  if (is_signed_integer(type)) return std::to_string(sign_extend(bits, type));
  if (!is_float(type)) return std::to_string(bits);
  const double value = detail::decode_float(bits, type);
  if (std::isnan(value)) return fmt::format("nan({:#x})", bits);
  return type == DType::F64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

std::string print_access(const Instruction& instruction) {
  const Access& access = instruction.access;
  std::string text =
      fmt::format(" @{}[*{}+{}] align {}", access.memory, access.stride, access.offset, access.alignment);
  if (access.lanes > 1) text += fmt::format(" x{}", access.lanes);
  if (access.guard == Guard::Mask) text += " masked";
  if (access.input) text += " input";
  if (family_of(instruction.op) == Family::Atomic) {
    text += word(access.order, std::array{" relaxed", " acquire", " release", " acquire_release"});
    text += word(access.scope, std::array{" cube", " device"});
  }
  return text;
}

std::string print_memory(const Memory& memory) {
  const std::string common = fmt::format("{} align {}", name_of(memory.element), memory.alignment);
  if (memory.space == Space::Buffer) {
    return fmt::format("{} {} binding {}", memory.writable ? "out" : "in", common, memory.binding);
  }
  if (memory.space == Space::Local) return fmt::format("local {} bytes {}", common, memory.bytes);
  const std::string placement = memory.placement > 1 ? fmt::format(" on {}", memory.placement) : "";
  return fmt::format("shared {} bytes {} at {}{}", common, memory.bytes, memory.offset, placement);
}

bool has_result(const Instruction& instruction) {
  return instruction.type != DType::None && instruction.op != Op::Set && instruction.op != Op::Store &&
         instruction.op != Op::AtomicStore;
}

bool always_has_immediate(Op op) {
  return op == Op::Parameter || op == Op::CubePos || op == Op::Lane || op == Op::AssumeUniform || op == Op::PlaneBallot;
}

}  // namespace

std::string print(const Kernel& kernel, Id id) {
  const Instruction& instruction = kernel[id];
  std::string text = has_result(instruction) ? fmt::format("%{} = ", id) : "";
  text += info(instruction.op).name;
  if (instruction.type != DType::None) text += fmt::format(".{}", name_of(instruction.type));
  if (instruction.op == Op::Constant) return text + " " + print_constant(instruction.type, instruction.immediate);

  const char* separator = " ";
  for (const Id operand : instruction.operands) {
    text += fmt::format("{}%{}", separator, operand);
    separator = ", ";
  }
  if (instruction.immediate != 0 || always_has_immediate(instruction.op)) {
    text += fmt::format(" #{}", instruction.immediate);
  }
  if (instruction.op == Op::Declare) text += fmt::format(" @{}", instruction.access.memory);
  if (is_access(instruction.op) || instruction.op == Op::Address) text += print_access(instruction);
  return text + word(instruction.precision, std::array{" exact", "", " fast"});
}

std::string print(const Kernel& kernel) {
  std::string text = fmt::format("kernel units {} index {}{}\n", kernel.units, name_of(kernel.index),
                                 kernel.unchecked ? " unchecked" : "");
  for (std::size_t number = 0; number < kernel.memories.size(); ++number) {
    text += fmt::format("  @{} = {}\n", number, print_memory(kernel.memories[number]));
  }
  text += print(kernel.hardware);
  std::size_t depth = 1;
  for (Id id = 0; id < kernel.size(); ++id) {
    const Op op = kernel[id].op;
    if ((op == Op::Else || op == Op::EndIf || op == Op::EndLoop) && depth > 1) --depth;
    text.append(2 * depth, ' ').append(print(kernel, id)).push_back('\n');
    if (op == Op::If || op == Op::Else || op == Op::For || op == Op::Loop) ++depth;
  }
  return text;
}

std::string hash(const Kernel& kernel) {
  const std::string text = print(kernel);
  const XXH128_hash_t digest = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", digest.high64, digest.low64);
}

}  // namespace cubelet::ir
