// The tests' interpreter. It has shuffles, but no other plane operation: those are to be lowered.
#include "passes/machine.hpp"

#include <algorithm>
#include <stdexcept>

#include "ir/print.hpp"
#include "ir/types.hpp"
#include "passes/evaluate.hpp"

namespace cubelet::passes {
namespace {

using Mask = std::vector<bool>;

class Machine {
 public:
  Machine(const Kernel& kernel, const Launch& launch)
      : kernel_(kernel),
        launch_(launch),
        partner_(ir::partners(kernel)),
        values_(kernel.size(), Words(kernel.units)),
        buffers_{launch.input, launch.output},
        returned_(kernel.units) {
    for (const ir::Memory& memory : kernel.memories) arrays_.emplace_back(memory.bytes / 4);
  }

  Words run() {
    Mask broken(kernel_.units);
    run_region(0, kernel_.size(), Mask(kernel_.units, true), broken);
    return buffers_[1];
  }

 private:
  // Returns the units that reach its end.
  Mask run_region(Id id, Id end, Mask active, Mask& broken) {
    for (; id < end && std::find(active.begin(), active.end(), true) != active.end(); ++id) {
      const Op op = kernel_[id].op;
      if (op == Op::If) {
        id = run_branch(id, active, broken);
      } else if (opens_loop(op)) {
        run_loop(id, active);
        id = partner_[id];
      } else if (ir::family_of(op) == Family::Control) {
        for (std::size_t unit = 0; unit < active.size(); ++unit) {
          if (!active[unit] || operand(id, 0, unit) == 0) continue;
          active[unit] = false;
          if (op == Op::BreakIf) broken[unit] = true;
          if (op == Op::ReturnIf) returned_[unit] = true;
        }
      } else if (kernel_[id].type != DType::None) {
        for (std::size_t unit = 0; unit < active.size(); ++unit) {
          if (active[unit]) values_[id][unit] = compute(id, unit);
        }
        if (launch_.watch && !ir::has_effect(op)) launch_.watch(id, values_[id], active);
      }
    }
    return active;
  }

  Id run_branch(Id id, Mask& active, Mask& broken) {
    Mask first = active;
    for (std::size_t unit = 0; unit < active.size(); ++unit) {
      first[unit] = active[unit] && operand(id, 0, unit) != 0;
      active[unit] = active[unit] && !first[unit];
    }
    Id end = partner_[id];
    first = run_region(id + 1, end, first, broken);
    if (kernel_[end].op == Op::Else) {
      active = run_region(end + 1, partner_[end], active, broken);
      end = partner_[end];
    }
    for (std::size_t unit = 0; unit < active.size(); ++unit) active[unit] = active[unit] || first[unit];
    return end;
  }

  void run_loop(Id id, Mask& active) {
    Mask broken(active.size());
    for (std::uint64_t turn = 0;; ++turn) {
      Mask inside(active.size());
      for (std::size_t unit = 0; unit < active.size(); ++unit) {
        active[unit] = active[unit] && !returned_[unit];
        inside[unit] = active[unit] && !broken[unit] && (kernel_[id].op == Op::Loop || turn < operand(id, 0, unit));
        values_[id][unit] = turn;
      }
      if (std::find(inside.begin(), inside.end(), true) == inside.end()) break;
      run_region(id + 1, partner_[id], inside, broken);
    }
  }

  [[nodiscard]] std::uint64_t operand(Id id, std::size_t place, std::size_t unit) const {
    return place < kernel_[id].operands.size() ? values_[kernel_[id].operands[place]][unit] : 0;
  }

  [[noreturn]] void fault(Id id, const std::string& problem) const {
    throw std::logic_error(problem + " at " + ir::print(kernel_, id) + " of\n" + ir::print(kernel_));
  }

  std::uint64_t compute(Id id, std::size_t unit) {
    const Instruction& instruction = kernel_[id];
    const std::uint64_t a = operand(id, 0, unit);
    const std::uint64_t b = operand(id, 1, unit);
    if (ir::is_access(instruction.op)) return b == 0 ? 0 : access(id, unit);
    switch (instruction.op) {
      case Op::Constant: return instruction.immediate;
      case Op::Parameter: return parameter(instruction.immediate) & ir::mask_of(instruction.type);
      case Op::UnitPos: return unit;
      case Op::CubePos: return 0;
      case Op::PlaneDim: return launch_.plane_dim;
      case Op::PlanePos: return unit / launch_.plane_dim;
      case Op::UnitPosInPlane: return unit % launch_.plane_dim;
      case Op::Variable:
      case Op::Get:
      case Op::AssumeUniform: return a;
      case Op::Set: return values_[instruction.operands[0]][unit] = b;
      case Op::PlaneShuffle: {
        constexpr std::uint64_t kAnyNumber = 0x7BAD7BAD;
        const std::size_t source = unit - unit % launch_.plane_dim + b % launch_.plane_dim;
        return source < kernel_.units ? operand(id, 0, source) : kAnyNumber;
      }
      default: break;
    }
    if (launch_.like_hardware && is_undefined(instruction, a, b)) fault(id, "undefined behaviour");
    const DType from = kernel_[instruction.operands[0]].type;
    const auto result = evaluate(instruction.op, instruction.type, from, {a, b, operand(id, 2, unit)});
    if (!result) fault(id, "an unknown operation");
    return *result;
  }

  [[nodiscard]] std::uint64_t parameter(std::uint64_t number) const {
    if (number < buffers_.size()) return buffers_[number].size();
    return number - 2 < launch_.parameters.size() ? launch_.parameters[number - 2] : 0;
  }

  static bool is_undefined(const Instruction& instruction, std::uint64_t a, std::uint64_t b) {
    const DType type = instruction.type;
    if (instruction.op == Op::Shl || instruction.op == Op::Shr) return b >= ir::bits_of(type);
    if ((instruction.op != Op::Div && instruction.op != Op::Rem) || !is_integer(type)) return false;
    return b == 0 || (is_signed_integer(type) && a == ir::sign_bit(type) && b == ir::mask_of(type));
  }

  std::uint64_t access(Id id, std::size_t unit) {
    const Instruction& instruction = kernel_[id];
    const ir::Memory& memory = kernel_.memory_of(instruction);
    Words& words = memory.space == ir::Space::Buffer ? buffers_[memory.binding] : arrays_[instruction.access.memory];
    if (operand(id, 0, unit) >= words.size()) fault(id, "an access out of bounds");
    std::uint64_t& word = words[operand(id, 0, unit)];
    const std::uint64_t old = word & ir::mask_of(instruction.type);
    switch (instruction.op) {
      case Op::Load:
      case Op::AtomicLoad: break;
      case Op::Store:
      case Op::AtomicStore:
      case Op::AtomicExchange: word = operand(id, 2, unit); break;
      case Op::AtomicCompareExchange:
        if (old == operand(id, 2, unit)) word = operand(id, 3, unit);
        break;
      default: fault(id, "an unknown atomic");
    }
    return old;
  }

  const Kernel& kernel_;
  const Launch& launch_;
  std::vector<Id> partner_;
  std::vector<Words> values_;
  std::vector<Words> buffers_;
  std::vector<Words> arrays_;
  Mask returned_;
};

}  // namespace

Words execute(const Kernel& kernel, const Launch& launch) { return Machine(kernel, launch).run(); }

}  // namespace cubelet::passes
