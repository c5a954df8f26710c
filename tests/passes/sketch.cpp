// Writes small kernels, and describes what became of them.
#include "passes/sketch.hpp"

#include <algorithm>

#include "ir/verify.hpp"

namespace cubelet::passes {
namespace {

std::string expression(const Kernel& kernel, Id id) {
  const Instruction& instruction = kernel[id];
  if (instruction.op == Op::Constant) {
    const std::string text = ir::print(kernel, id);
    return text.substr(text.rfind(' ') + 1);
  }
  std::string text(ir::info(instruction.op).name);
  if (instruction.op == Op::Parameter) return text + "#" + std::to_string(instruction.immediate);
  const char* separator = "(";
  for (const Id operand : instruction.operands) text += std::exchange(separator, ", ") + expression(kernel, operand);
  return instruction.operands.empty() ? text : text + ")";
}

}  // namespace

Target full_target(int narrowest, int widest) {
  Target target;
  target.properties.name = "the test device";
  target.properties.min_plane_dim = narrowest;
  target.properties.max_plane_dim = widest;
  target.properties.max_shared_bytes = 4096;
  target.properties.max_local_bytes = 1024;
  target.is_native = [](const Kernel&, const Instruction&) { return true; };
  return target;
}

Target bare_target(int narrowest, int widest) {
  Target target = full_target(narrowest, widest);
  target.is_native = [](const Kernel&, const Instruction& instruction) {
    return ir::family_of(instruction.op) != Family::Plane && ir::family_of(instruction.op) != Family::Atomic;
  };
  return target;
}

Sketch::Sketch(std::uint32_t cube_units) : Builder(static_cast<Kernel&>(*this)) {
  name = "sketch";
  units = cube_units;
  memories = {{.element = DType::U32, .writable = false, .alignment = 16, .binding = kIn},
              {.element = DType::U32, .alignment = 16, .binding = kOut}};
  on_line(1);
}

Id Sketch::absolute_pos() {
  const Id first = with_constant(Op::Mul, binary(Op::Add, cube(), parameter(9)), units);
  return binary(Op::Add, first, unit());
}

Sketch& Sketch::on_line(std::uint32_t line) {
  set_location({"sketch.cpp", line});
  return *this;
}

std::uint32_t Sketch::declare(ir::Space space, std::uint64_t count) {
  const auto memory = static_cast<std::uint32_t>(memories.size());
  memories.push_back({.space = space, .element = DType::U32, .alignment = 4, .bytes = 4 * count, .where = location()});
  access(Op::Declare, DType::None, {.memory = memory}, {});
  return memory;
}

Id Sketch::length(std::uint32_t memory) { return memory <= kOut ? parameter(memory) : u32(memories[memory].bytes / 4); }

Id Sketch::checked(Op op, DType type, std::uint32_t memory, Id place, std::vector<Id> values) {
  values.insert(values.begin(), {place, binary(Op::Lt, place, length(memory))});
  // Each element of a buffer has eight bytes, so that it holds any type.
  const std::uint8_t stride = memory <= kOut ? 8 : 4;
  return access(op, type, {.memory = memory, .stride = stride, .alignment = stride, .input = memory == kIn},
                std::move(values));
}

void Sketch::output(Id value) {
  if (type_of(value) == DType::Bool) value = cast(value, DType::U32);
  access(Op::Store, type_of(value), {.memory = kOut, .stride = 8, .alignment = 8}, {unit(), boolean(true), value});
}

void Sketch::branch(Id condition, const Body& first, const Body& second) {
  statement(Op::If, {condition});
  first();
  if (second) {
    statement(Op::Else);
    second();
  }
  statement(Op::EndIf);
}

void Sketch::repeat(Id count, const std::function<void(Id)>& turn) {
  turn(unary(Op::For, count));
  statement(Op::EndLoop);
}

void Sketch::loop(const Body& turn) {
  statement(Op::Loop);
  turn();
  statement(Op::EndLoop);
}

Kernel Sketch::prepared(const Target& target, bool optimize) const {
  ir::verify(kernel());
  return prepare(kernel(), target, {.optimize = optimize, .observe = [](std::string_view, const Kernel&) {}});
}

int count(const Kernel& kernel, Op op) {
  return static_cast<int>(
      std::count_if(kernel.body.begin(), kernel.body.end(), [op](const Instruction& one) { return one.op == op; }));
}

int guards(const Kernel& kernel) {
  return static_cast<int>(std::count_if(kernel.body.begin(), kernel.body.end(), [&](const Instruction& one) {
    return ir::is_access(one.op) && kernel.constant(one.operands[1]) != 1U;
  }));
}

std::string stored(const Kernel& kernel) {
  for (Id id = kernel.size(); id-- > 0;) {
    if (kernel[id].op == Op::Store) return expression(kernel, kernel[id].operands[2]);
  }
  return "nothing";
}

}  // namespace cubelet::passes
