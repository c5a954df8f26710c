// Copies the bodies of innermost loops. A loop with a ContinueIf is left alone, since a copy has no end to jump to.
#include "codegen/wgsl/unroll_loops.hpp"

#include <algorithm>
#include <bit>

#include "passes/rewriter.hpp"

namespace cubelet::wgsl {
namespace {

using ir::Id;
using ir::Op;

// The most instructions that the copies of one body may have together.
constexpr std::uint64_t kWholeBudget = 1024;
constexpr std::uint64_t kPartialBudget = 128;
constexpr std::uint64_t kHintedBudget = 8192;
// And the most copies, where there is no hint.
constexpr std::uint64_t kWholeTurns = 32;
constexpr std::uint64_t kPartialTurns = 8;
// Unrolling a loop wholly makes the one around it innermost.
constexpr int kMaxDepth = 3;

enum class Extent : std::uint8_t { Whole, Partial };

struct Loop {
  Id begin;
  Id end;
  std::uint64_t size = 1;
  bool breaks = false;
};

class Unroller {
 public:
  Unroller(const ir::Kernel& kernel, Extent extent)
      : source_(kernel), extent_(extent), rewriter_(kernel), out_(rewriter_.builder()) {}

  // Nothing, if no loop was unrolled.
  std::optional<ir::Kernel> run() {
    bool changed = false;
    for (Id id = 0; id < source_.size(); ++id) {
      const std::optional<Loop> loop = innermost_at(id);
      const bool fits = out_.kernel().size() < ir::kMaxInstructions;
      if (loop && fits && (extent_ == Extent::Whole ? unroll_wholly(*loop) : unroll_partly(*loop))) {
        changed = true;
        id = loop->end;
      } else {
        rewriter_.keep(id);
      }
    }
    return changed ? std::optional(rewriter_.finish()) : std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<Loop> innermost_at(Id begin) const {
    if (!passes::opens_loop(source_[begin].op)) return std::nullopt;
    Loop loop{begin, begin + 1};
    for (; source_[loop.end].op != Op::EndLoop; ++loop.end) {
      const Op op = source_[loop.end].op;
      if (passes::opens_loop(op) || op == Op::ContinueIf) return std::nullopt;
      loop.breaks |= op == Op::BreakIf;
      if (op != Op::Constant && op != Op::Lane) ++loop.size;
    }
    return loop;
  }

  void copy_body(const Loop& loop, Id counter) {
    rewriter_.bind(loop.begin, counter);
    for (Id id = loop.begin + 1; id < loop.end; ++id) rewriter_.keep(id);
  }

  bool unroll_wholly(const Loop& loop) {
    const ir::Instruction& head = source_[loop.begin];
    const auto count = head.op == Op::For ? source_.constant(head.operands[0]) : std::nullopt;
    if (!count || loop.breaks) return false;
    const bool hinted = head.immediate != 0;
    if (*count > (hinted ? head.immediate : kWholeTurns)) return false;
    if (*count > (hinted ? kHintedBudget : kWholeBudget) / loop.size) return false;
    for (std::uint64_t turn = 0; turn < *count; ++turn) copy_body(loop, out_.constant(head.type, turn));
    return true;
  }

  bool unroll_partly(const Loop& loop) {
    const ir::Instruction head = rewriter_.translate(loop.begin);
    const std::uint64_t turns = head.immediate != 0
                                    ? std::min(head.immediate, kHintedBudget / loop.size)
                                    : std::min(kPartialTurns, std::bit_floor(kPartialBudget / loop.size));
    if (turns < 2) return false;
    if (head.op == Op::Loop) {
      out_.statement(Op::Loop);
      for (std::uint64_t turn = 0; turn < turns; ++turn) copy_body(loop, ir::kNoId);
      out_.statement(Op::EndLoop);
      return true;
    }

    // A break must also skip the turns that are left over, so then they share the loop, and each turn tests the count.
    const Id count = head.operands[0];
    const Id rounds = out_.with_constant(Op::Div, count, turns);
    const Id round = out_.unary(Op::For, loop.breaks ? out_.with_constant(Op::Add, rounds, 1) : rounds);
    const Id first = out_.with_constant(Op::Mul, round, turns);
    for (std::uint64_t turn = 0; turn < turns; ++turn) {
      const Id counter = out_.with_constant(Op::Add, first, turn);
      if (loop.breaks) out_.statement(Op::BreakIf, {out_.binary(Op::Le, count, counter)});
      copy_body(loop, counter);
    }
    out_.statement(Op::EndLoop);
    if (loop.breaks) return true;

    const Id done = out_.with_constant(Op::Mul, rounds, turns);
    copy_body(loop, out_.binary(Op::Add, done, out_.unary(Op::For, out_.binary(Op::Sub, count, done))));
    out_.statement(Op::EndLoop);
    return true;
  }

  const ir::Kernel& source_;
  Extent extent_;
  passes::Rewriter rewriter_;
  ir::Builder& out_;
};

}  // namespace

ir::Kernel unroll_loops(const ir::Kernel& kernel) {
  ir::Kernel result = kernel;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    std::optional<ir::Kernel> unrolled = Unroller(result, Extent::Whole).run();
    if (!unrolled) break;
    result = std::move(*unrolled);
  }
  std::optional<ir::Kernel> unrolled = Unroller(result, Extent::Partial).run();
  return unrolled ? std::move(*unrolled) : result;
}

}  // namespace cubelet::wgsl
