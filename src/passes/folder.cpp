// The steps that each instruction goes through: normal form, constants, identities, intervals, and the table of values.
#include "passes/folder.hpp"

#include "passes/evaluate.hpp"

namespace cubelet::passes {

Id Folder::add(Instruction instruction) {
  normalize(instruction);
  const DType type = instruction.type;
  const bool repeatable = is_repeatable(instruction);
  if (ir::is_access(instruction.op) && kernel().constant(instruction.operands[1]) == 0U) return constant(type, 0);
  if (repeatable && !instruction.operands.empty()) {
    if (const Id folded = fold(instruction); folded != kNoId) return folded;
  }

  const Interval interval = facts_.interval_here(instruction);
  if (repeatable) {
    if (interval.is_single() && instruction.op != Op::Constant) {
      return constant(type, static_cast<std::uint64_t>(interval.low));
    }
    if (const Id earlier = table_.find(instruction); earlier != kNoId) {
      facts_.narrow(earlier, interval);
      return earlier;
    }
  }
  const Id id = out_.append(std::move(instruction));
  facts_.define(interval);
  if (repeatable) table_.insert(id);
  return id;
}

Id Folder::emit(Op op, DType type, std::vector<Id> operands) {
  return add({op, type, out_.precision(), std::move(operands), 0, {}, out_.location()});
}

Id Folder::constant(DType type, std::uint64_t bits) {
  return add({.op = Op::Constant, .type = type, .immediate = bits & ir::mask_of(type), .where = out_.location()});
}

void Folder::open_region() {
  facts_.open_region();
  table_.open_region();
}

void Folder::close_region() {
  facts_.close_region();
  table_.close_region();
}

// Makes instructions that compute the same thing look the same.
void Folder::normalize(Instruction& instruction) {
  std::vector<Id>& operands = instruction.operands;
  for (Id& operand : operands) {
    if (facts_[operand].is_single() && !kernel().constant(operand)) {
      operand = constant(kernel()[operand].type, static_cast<std::uint64_t>(facts_[operand].low));
    }
  }
  if (ir::is_commutative(instruction.op)) {
    const auto rank = [&](Id id) { return std::pair(kernel()[id].op == Op::Constant, id); };
    if (rank(operands[0]) > rank(operands[1])) std::swap(operands[0], operands[1]);
  }

  const bool on_floats = is_float(instruction.type) || (!operands.empty() && is_float(kernel()[operands[0]].type));
  if (!on_floats && instruction.op == Op::Bitcast) instruction.op = Op::Cast;
  const Family family = ir::family_of(instruction.op);
  if (!on_floats || family == Family::Source || family == Family::Memory) instruction.precision = ir::Precision::Normal;
}

Id Folder::fold(const Instruction& instruction) {
  if (instruction.op == Op::Load) return kNoId;
  std::array<std::uint64_t, 3> bits{};
  for (std::size_t place = 0; place < instruction.operands.size(); ++place) {
    const auto known = kernel().constant(instruction.operands[place]);
    if (!known) return apply_identities(*this, instruction);
    bits[place] = *known;
  }
  // A wide load under a false guard has become the constant 0, which is each of its lanes.
  if (instruction.op == Op::Lane || instruction.op == Op::AssumeUniform) return instruction.operands[0];
  const auto result = evaluate(instruction.op, instruction.type, kernel()[instruction.operands[0]].type, bits);
  return result ? constant(instruction.type, *result) : kNoId;
}

// Whether doing it again, in the region of the first time or one inside it, gives the same value.
bool Folder::is_repeatable(const Instruction& instruction) const {
  if (instruction.op == Op::Load) return !kernel().memory_of(instruction).writable;
  return ir::is_pure(instruction.op) || instruction.op == Op::AssumeUniform;
}

}  // namespace cubelet::passes
