// A sine or a quotient is a few instructions and a branch for its rare cases. Where many stand in a row, they all take
// the usual way, and one branch at the end computes them again if any case was rare.
#include <algorithm>
#include <map>

#include "lang/math/software.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::passes {
namespace {

/// Fewer would not repay the last branch, or a divisor's reciprocal.
constexpr int kFewestSharing = 4;

/// Pure instructions in a row.
class Stretch {
 public:
  Stretch(const Kernel& kernel, const Target& target, Id begin, Id end) : begin_(begin), roles_(end - begin) {
    const auto is_accurate = [&](Id id) {
      return kernel[id].type == DType::F32 && kernel[id].precision != ir::Precision::Fast;
    };
    std::map<Id, int> quotients;
    for (Id id = begin; id < end; ++id) {
      if (kernel[id].op == Op::Div && is_accurate(id)) ++quotients[kernel[id].operands[1]];
    }
    for (Id id = begin; id < end; ++id) {
      const Instruction& instruction = kernel[id];
      // A native sine would differ from the usual case in its last bits.
      const bool is_angle =
          (instruction.op == Op::Sin || instruction.op == Op::Cos) && !target.is_native(kernel, instruction);
      const bool is_quotient = instruction.op == Op::Div && quotients[instruction.operands[1]] >= kFewestSharing;
      if ((is_angle || is_quotient) && is_accurate(id)) {
        roles_[id - begin] = Role::Shares;
        ++sharing_;
      } else if (std::ranges::any_of(instruction.operands, [&](Id operand) { return is_repeated(operand); })) {
        roles_[id - begin] = Role::Follows;
        following_ += ir::family_of(instruction.op) == Family::Math && instruction.op != Op::Fma ? kFunctionLength : 1;
      }
    }
  }

  /// What follows from the shared instructions is compiled twice.
  [[nodiscard]] bool is_worth_it() const {
    return sharing_ >= kFewestSharing && sharing_ <= kMostSharing && following_ <= sharing_ * kFunctionLength;
  }
  [[nodiscard]] bool shares(Id id) const { return roles_[id - begin_] == Role::Shares; }
  [[nodiscard]] bool is_repeated(Id id) const {
    return id >= begin_ && id - begin_ < roles_.size() && roles_[id - begin_] != Role::Apart;
  }

 private:
  enum class Role : std::uint8_t { Apart, Shares, Follows };
  static constexpr int kFunctionLength = 20;
  static constexpr int kMostSharing = 64;  // The operands of all stay in registers until the branch.

  Id begin_;
  std::vector<Role> roles_;
  int sharing_ = 0;
  int following_ = 0;
};

std::vector<Id> last_uses(const Kernel& kernel) {
  std::vector<Id> last(kernel.size());
  for (Id id = 0; id < kernel.size(); ++id) {
    for (const Id operand : kernel[id].operands) last[operand] = id;
  }
  return last;
}

}  // namespace

Kernel share_rare_cases(const Kernel& kernel, const Target& target) {
  const std::vector<Id> last_use = last_uses(kernel);
  Rewriter rewriter(kernel);
  ir::Builder& out = rewriter.builder();
  for (Id begin = 0, end = 0; begin < kernel.size(); begin = end) {
    while (end < kernel.size() && ir::is_pure(kernel[end].op)) ++end;
    if (end == begin) {
      rewriter.keep(end++);
      continue;
    }
    const Stretch stretch(kernel, target, begin, end);
    if (!stretch.is_worth_it()) {
      for (Id id = begin; id < end; ++id) rewriter.keep(id);
      continue;
    }

    Id is_rare = out.boolean(false);
    std::map<Id, Id> results;  // The variable for each that is used later.
    for (Id id = begin; id < end; ++id) {
      if (stretch.shares(id)) {
        const lang::UsualCase usual = lang::lower_usual_case(out, target.properties, rewriter.translate(id));
        rewriter.bind(id, usual.value);
        is_rare = out.binary(Op::Or, is_rare, usual.is_rare);
      } else {
        rewriter.keep(id);
      }
      if (stretch.is_repeated(id) && last_use[id] >= end) results[id] = out.variable(rewriter.renamed(id));
    }
    out.statement(Op::If, {is_rare});
    for (Id id = begin; id < end; ++id) {
      if (stretch.is_repeated(id)) rewriter.keep(id);
    }
    for (const auto& [id, variable] : results) out.set(variable, rewriter.renamed(id));
    out.statement(Op::EndIf);
    for (const auto& [id, variable] : results) rewriter.bind(id, out.get(variable));
  }
  return rewriter.finish();
}

}  // namespace cubelet::passes
