// Guesses which comparisons go one way everywhere but at the edges of a grid.
#include "codegen/llvm/interior.hpp"

#include <bit>
#include <map>

#include "codegen/llvm/stretches.hpp"
#include "ir/types.hpp"
#include "passes/passes.hpp"

namespace cubelet::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

/// Whether the test has a rule for the interval of this instruction, whose operands have intervals.
bool has_interval(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  if (!is_integer(instruction.type)) return false;
  const auto right = kernel.constant(instruction.operands.back());
  switch (instruction.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg:
    case Op::Min:
    case Op::Max:
    case Op::Div:
    case Op::Rem:
    case Op::Select: return true;
    case Op::SubSat: return is_unsigned_integer(instruction.type);
    case Op::Cast:
    case Op::Bitcast: return is_integer(kernel[instruction.operands[0]].type);
    case Op::Shl:
    case Op::Shr: return right && *right < 62;
    case Op::And: {
      const std::int64_t mask = right ? ir::sign_extend(*right, instruction.type) : 0;
      return right && (mask >= 0 || std::has_single_bit(0 - static_cast<std::uint64_t>(mask)));
    }
    default: return false;
  }
}

unsigned dependence_of(const ir::Kernel& kernel, const std::vector<std::uint8_t>& known, Id id) {
  const ir::Instruction& instruction = kernel[id];
  const Op op = instruction.op;
  if (is_float(instruction.type)) return kUnbounded;
  if (op == Op::Constant) return 0;
  if (op == Op::Parameter) return kOnScalars;
  if (op == Op::UnitPos) return kOnUnit;
  if (op == Op::CubePos) return instruction.immediate == 0 ? kOnColumn : kOnRow;
  unsigned all = 0;
  for (const Id operand : instruction.operands) all |= known[operand];
  // Where units count differently, the last turn of one and the start of another add up to an index that never occurs.
  if (op == Op::For) return all | kOnTurn | ((all & kOnUnit) != 0 ? kUnbounded : 0);
  if (!ir::is_pure(op) || instruction.operands.empty()) return kUnbounded;

  // The test computes this outside the branches that keep it from overflowing.
  const bool divides = op == Op::Div || op == Op::Rem;
  if (divides && is_signed_integer(instruction.type) && !kernel.constant(instruction.operands[1])) return kUnbounded;
  if ((all & kChangesInRun) == 0) return all;
  if (op == Op::Select && (known[instruction.operands[0]] & kChangesInRun) != 0) {
    // Whatever the condition is, the result lies between the two choices.
    all = (all & ~kUnbounded) | known[instruction.operands[1]] | known[instruction.operands[2]];
    if ((all & kChangesInRun) == 0) all |= kOnUnit;
  }
  if (!has_interval(kernel, instruction)) return all | kUnbounded;
  const bool wraps = (op == Op::Rem || op == Op::And) && (all & kOnCube) != 0;
  return all | (wraps ? kPeriodic : 0);
}

class Guesser {
 public:
  explicit Guesser(const ir::Kernel& kernel) : kernel_(kernel), depends_(find_dependences(kernel)) {}

  std::vector<Guess> run() {
    // For each open region, whether only some of a cube's units get this far in it.
    std::vector<bool> partial{false};
    for (Id id = 0; id < kernel_.size(); ++id) {
      const ir::Instruction& instruction = kernel_[id];
      const Op op = instruction.op;
      if (ir::is_access(op)) {
        guess_guard(instruction.operands[1], partial.back() ? kOnCube : kOnCube | kOnScalars);
      } else if (op == Op::If) {
        const bool decided = guess_condition(instruction.operands[0], true);
        partial.push_back(partial.back() || !decided);
      } else if (is_exit(op)) {
        if (!guess_condition(instruction.operands[0], false)) partial.back() = true;
      } else if (op == Op::Else) {
        partial.back() = true;
      } else if (op == Op::For || op == Op::Loop) {
        partial.push_back(partial.back());
      } else if (op == Op::EndIf || op == Op::EndLoop) {
        partial.pop_back();
      } else if (op == Op::Select) {
        guess_condition(instruction.operands[0],
                        !is_limit(instruction.operands[1]) || is_limit(instruction.operands[2]));
      } else if (op == Op::Min || op == Op::Max || op == Op::SubSat) {
        guess_clamp(id);
      }
    }
    std::vector<Guess> guesses;
    guesses.reserve(guesses_.size());
    for (const auto& [value, holds] : guesses_) guesses.push_back({value, holds});
    return guesses;
  }

 private:
  /// How many comparisons of one condition are looked at.
  static constexpr int kMaxTerms = 32;

  /// Whether a value is the same throughout the grid.
  [[nodiscard]] bool is_limit(Id id) const { return (depends_[id] & ~kOnScalars) == 0; }

  /// Whether a value grows along the grid or along a loop, and so is at an edge in few cubes.
  [[nodiscard]] bool is_position(Id id) const {
    const unsigned depends = depends_[id];
    return (depends & (kUnbounded | kPeriodic)) == 0 && (depends & kOnUnit) != 0 && (depends & kOnCube) != 0;
  }

  /// The terms that a condition joins with And and Or, each with what it would usually give.
  [[nodiscard]] std::vector<Guess> terms_of(Id condition, bool usually) const {
    std::vector<Guess> terms;
    std::vector<Guess> open{{condition, usually}};
    for (int visits = 0; !open.empty(); ++visits) {
      const Guess term = open.back();
      open.pop_back();
      const ir::Instruction& instruction = kernel_[term.value];
      if (visits < 2 * kMaxTerms && instruction.op == Op::Not) {
        open.push_back({instruction.operands[0], !term.holds});
      } else if (visits < 2 * kMaxTerms && (instruction.op == Op::And || instruction.op == Op::Or)) {
        // A disjunction lists the exceptions, and a conjunction what is normal, whichever the branch is for.
        for (const Id operand : instruction.operands) open.push_back({operand, instruction.op == Op::And});
      } else {
        terms.push_back(term);
      }
    }
    return terms;
  }

  void guess_guard(Id guard, unsigned sources) {
    for (const Guess term : terms_of(guard, true)) {
      const ir::Instruction& test = kernel_[term.value];
      if (test.op != Op::Lt && test.op != Op::Le) continue;
      const unsigned depends = depends_[test.operands[0]] | depends_[test.operands[1]];
      if ((depends & kUnbounded) == 0 && (depends & sources) != 0) guesses_.emplace(term.value, term.holds);
    }
  }

  /// Returns whether all of the condition was guessed.
  bool guess_condition(Id condition, bool usually) {
    bool all = true;
    for (const Guess term : terms_of(condition, usually)) {
      if (const auto holds = guess_comparison(kernel_[term.value], term.holds)) guesses_.emplace(term.value, *holds);
      all = all && guesses_.contains(term.value);
    }
    return all;
  }

  [[nodiscard]] std::optional<bool> guess_comparison(const ir::Instruction& test, bool usually) const {
    if (ir::family_of(test.op) != ir::Family::Comparison) return std::nullopt;
    const bool position_first = is_position(test.operands[0]);
    const Id limit = test.operands[position_first ? 1 : 0];
    if (!is_position(test.operands[position_first ? 0 : 1]) || !is_limit(limit)) return std::nullopt;
    if (test.op == Op::Eq || test.op == Op::Ne) return test.op == Op::Ne;
    const bool near_the_start = kernel_.constant(limit).value_or(kernel_.units) < kernel_.units;
    return near_the_start ? !position_first : usually;
  }

  void guess_clamp(Id id) {
    const ir::Instruction& clamp = kernel_[id];
    if ((depends_[id] & kUnbounded) != 0) return;
    if (is_position(clamp.operands[0]) && is_limit(clamp.operands[1])) guesses_.emplace(id, true);
    if (is_limit(clamp.operands[0]) && is_position(clamp.operands[1]) && clamp.op != Op::SubSat)
      guesses_.emplace(id, false);
  }

  const ir::Kernel& kernel_;
  std::vector<std::uint8_t> depends_;
  std::map<Id, bool> guesses_;
};

}  // namespace

std::vector<std::uint8_t> find_dependences(const ir::Kernel& kernel) {
  std::vector<std::uint8_t> dependences(kernel.size());
  for (Id id = 0; id < kernel.size(); ++id) dependences[id] = dependence_of(kernel, dependences, id);
  return dependences;
}

std::vector<Guess> guess_interior(const ir::Kernel& kernel) { return Guesser(kernel).run(); }

ir::Kernel assume(const ir::Kernel& kernel, const std::vector<Guess>& guesses, const Machine& machine) {
  passes::Rewriter rewriter(kernel);
  ir::Builder& builder = rewriter.builder();
  auto guess = guesses.begin();
  for (Id id = 0; id < kernel.size(); ++id) {
    if (guess == guesses.end() || guess->value != id) {
      rewriter.keep(id);
      continue;
    }
    const ir::Instruction instruction = rewriter.translate(id);
    const bool holds = (guess++)->holds;
    if (instruction.type == DType::Bool) {
      rewriter.bind(id, builder.boolean(holds));
    } else if (instruction.op == Op::SubSat) {
      rewriter.bind(id, builder.binary(Op::Sub, instruction.operands[0], instruction.operands[1]));
    } else {
      rewriter.bind(id, instruction.operands[holds ? 0 : 1]);
    }
  }
  const DeviceProperties properties = properties_of(machine);
  const ir::Kernel decided = passes::simplify(rewriter.finish(), properties);
  return passes::remove_dead_code(passes::simplify(passes::forward_variables(decided), properties));
}

}  // namespace cubelet::codegen::llvm
