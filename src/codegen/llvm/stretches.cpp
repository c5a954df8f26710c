// Finds the stretches between barriers, and what passes from one to another.
#include "codegen/llvm/stretches.hpp"

#include <algorithm>
#include <map>

#include "ir/builder.hpp"

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::kNoId;
using ir::Op;

/// The most operations that are done again to spare a store and a load. It also keeps the code's size linear.
constexpr unsigned kMaxRecomputed = 16;

bool is_barrier(Op op) { return op == Op::SyncCube || op == Op::SyncStorage; }
bool opens_region(Op op) { return op == Op::If || op == Op::For || op == Op::Loop; }

/// The unit from which on `condition` is false.
std::uint64_t bound_of(const ir::Kernel& kernel, Id condition) {
  const ir::Instruction& test = kernel[condition];
  if (test.op != Op::Lt && test.op != Op::Le && test.op != Op::Eq) return kernel.units;
  const auto limit = kernel.constant(test.operands[1]);
  if (kernel[test.operands[0]].op != Op::UnitPos || !limit) return kernel.units;
  return std::min<std::uint64_t>(*limit + (test.op == Op::Lt ? 0 : 1), kernel.units);
}

}  // namespace

Stretches::Stretches(const ir::Kernel& kernel) : partners_(ir::partners(kernel)) {
  split(kernel);
  find_reaches(kernel);
  find_passages(kernel);
  find_lasting_memories(kernel);
  for (Stretch& stretch : stretches_) stretch.units = busy_units(kernel, stretch);
}

void Stretches::split(const ir::Kernel& kernel) {
  stretch_of_.assign(kernel.size(), 0);
  Id last_barrier = 0;
  for (Id id = 0; id < kernel.size(); ++id) {
    const Op op = kernel[id].op;
    if (is_barrier(op)) {
      last_barrier = id;
      stretch_of_[id] = kNoStretch;
    } else if ((op == Op::EndIf || op == Op::EndLoop) && partners_[id] < last_barrier) {
      const Id start = partners_[id];
      stretch_of_[start] = stretch_of_[partners_[start]] = stretch_of_[id] = kNoStretch;
    }
  }
  for (Id id = 0; id < kernel.size(); ++id) {
    if (is_collective(id)) continue;
    if (stretches_.empty() || stretches_.back().end != id) stretches_.push_back({id, id, kernel.units});
    ++stretches_.back().end;
    stretch_of_[id] = static_cast<std::uint32_t>(stretches_.size() - 1);
  }
}

void Stretches::find_reaches(const ir::Kernel& kernel) {
  // Walking backwards: whether a barrier may yet come in this turn of the innermost collective loop, and at all.
  struct Ahead {
    bool in_turn = false;
    bool ever = false;
  };
  reaches_.assign(kernel.size(), Reach::Loop);
  Ahead ahead;
  std::vector<Ahead> after_region;
  for (Id id = kernel.size(); id-- > 0;) {
    const Op op = kernel[id].op;
    if (op == Op::ReturnIf) {
      reaches_[id] = ahead.ever ? Reach::Cube : Reach::Stretch;
    } else if (is_exit(op) && is_collective(partners_[id])) {
      reaches_[id] = op == Op::BreakIf || ahead.in_turn ? Reach::Cube : Reach::Stretch;
    } else if (!is_collective(id)) {
      continue;
    } else if (op == Op::EndIf || op == Op::EndLoop) {
      after_region.push_back(ahead);
      if (op == Op::EndLoop) ahead = {.in_turn = false, .ever = true};
    } else if (op == Op::Else) {
      ahead = after_region.back();
    } else {
      if (opens_region(op)) after_region.pop_back();
      ahead = {.in_turn = true, .ever = true};
    }
  }
}

void Stretches::find_passages(const ir::Kernel& kernel) {
  passages_.assign(kernel.size(), Passage::None);
  std::vector<unsigned> cost(kernel.size(), kMaxRecomputed + 1);
  for (Id id = 0; id < kernel.size(); ++id) {
    const ir::Instruction& instruction = kernel[id];
    if (ir::family_of(instruction.op) == ir::Family::Source || is_collective(id)) {
      cost[id] = 0;
    } else if (ir::is_pure(instruction.op) && !is_float(instruction.type)) {  // Floats might contract differently.
      unsigned sum = 1;
      for (const Id operand : instruction.operands) sum += cost[operand];
      cost[id] = std::min(sum, cost[id]);
    }
    if (cost[id] <= kMaxRecomputed) passages_[id] = Passage::Recomputed;
    if (instruction.op == Op::Lane) continue;
    for (const Id operand : instruction.operands) {
      // A lane gets its value where its load stands.
      const Id home = kernel[operand].op == Op::Lane ? kernel[operand].operands[0] : operand;
      if (passages_[operand] == Passage::None && stretch_of_[home] != stretch_of_[id]) {
        passages_[operand] = passages_[home] = Passage::Kept;
      }
    }
  }
}

void Stretches::find_lasting_memories(const ir::Kernel& kernel) {
  lasting_.assign(kernel.memories.size(), false);
  std::vector<std::uint32_t> declared_in(kernel.memories.size(), kNoStretch);
  for (Id id = 0; id < kernel.size(); ++id) {
    const std::uint32_t memory = kernel[id].access.memory;
    if (kernel[id].op == Op::Declare) declared_in[memory] = stretch_of_[id];
    if (ir::is_access(kernel[id].op) && declared_in[memory] != stretch_of_[id]) lasting_[memory] = true;
  }
}

std::uint32_t Stretches::busy_units(const ir::Kernel& kernel, const Stretch& stretch) const {
  std::uint64_t units = 0;
  for (Id id = stretch.begin; id < stretch.end; ++id) {
    const Op op = kernel[id].op;
    if (op == Op::If && kernel[partners_[id]].op == Op::EndIf) {
      units = std::max(units, bound_of(kernel, kernel[id].operands[0]));
      id = partners_[id];
    } else if (passages_[id] == Passage::Kept || (ir::has_effect(op) && op != Op::Declare)) {
      return kernel.units;
    }
  }
  return static_cast<std::uint32_t>(units);
}

ir::Kernel repeat_exits(const ir::Kernel& kernel) {
  const Stretches stretches(kernel);
  // An exit's scope is its loop, or kNoId for the kernel. Each scope that needs one gets a variable.
  std::map<Id, Id> variable_of_scope;
  std::map<Id, Id> scope_left_in_branch;
  std::vector<Id> collective;
  for (Id id = 0; id < kernel.size(); ++id) {
    const Op op = kernel[id].op;
    if (stretches.is_collective(id) && opens_region(op)) collective.push_back(id);
    if (stretches.is_collective(id) && (op == Op::EndIf || op == Op::EndLoop)) collective.pop_back();
    if (!is_exit(op) || stretches.reach(id) != Reach::Stretch) continue;
    for (auto region = collective.rbegin(); region != collective.rend() && kernel[*region].op == Op::If; ++region) {
      scope_left_in_branch[*region] = stretches.partner(id);
      variable_of_scope[stretches.partner(id)] = kNoId;
    }
  }
  if (variable_of_scope.empty()) return kernel;

  ir::Kernel result = kernel;
  result.body.clear();
  ir::Builder builder(result);
  const auto declare = [&](Id scope) {
    if (variable_of_scope.contains(scope)) variable_of_scope[scope] = builder.variable(builder.boolean(false));
  };
  std::vector<Id> renamed(kernel.size());
  declare(kNoId);
  for (Id id = 0; id < kernel.size(); ++id) {
    ir::Instruction instruction = kernel[id];
    for (Id& operand : instruction.operands) operand = renamed[operand];
    const Id partner = stretches.partner(id);
    if (is_exit(instruction.op) && stretches.reach(id) == Reach::Stretch && variable_of_scope.contains(partner)) {
      const Id left = variable_of_scope[partner];
      builder.set(left, builder.binary(Op::Or, builder.get(left), instruction.operands[0]));
    }
    renamed[id] = builder.append(instruction);
    declare(id);
    if (instruction.op == Op::EndIf && scope_left_in_branch.contains(partner)) {
      const Id scope = scope_left_in_branch[partner];
      builder.statement(scope == kNoId ? Op::ReturnIf : Op::ContinueIf, {builder.get(variable_of_scope[scope])});
    }
  }
  return result;
}

}  // namespace cubelet::codegen::llvm
