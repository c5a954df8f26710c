// The order of the passes.
#include "passes/pipeline.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "ir/verify.hpp"
#include "os/os.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

// A decided branch can settle a variable, which can decide another branch. The limit keeps the time linear.
constexpr int kMaxRounds = 3;

class Pipeline {
 public:
  Pipeline(const Kernel& traced, const Target& target, const Options& options)
      : target_(target),
        options_(options),
        verify_each_(options.observe || os::environment("CUBELET_VERIFY")),
        current_(&traced) {}

  Kernel run() {
    if (current_->unchecked) apply("drop_bounds_checks", drop_bounds_checks);
    clean_up();
    const bool shares =
        options_.optimize && target_.shares_rare_cases && (has(Op::Div) || has(Op::Sin) || has(Op::Cos));
    if (shares) apply("share_rare_cases", share_rare_cases, target_);
    bool changed = legalize() || shares;
    if (!target_.lowerings.empty()) {
      if (changed) clean_up();
      for (const Pass& pass : target_.lowerings) apply(pass.name, pass.run);
      legalize();
      changed = true;
    }
    if (changed) clean_up();
    if (has_shared()) apply("pack_shared", pack_shared);
    check_shared_bytes(*current_, target_.properties);
    if (has(Op::AssumeUniform)) apply("strip_assumptions", strip_assumptions);
    if (!verify_each_) ir::verify(result_);
    return std::move(result_);
  }

 private:
  // Validation looks past dead code and through variables, so those two passes run even without `optimize`.
  void clean_up() {
    for (int round = 0; round < kMaxRounds; ++round) {
      const auto sets = count(Op::Set);
      if (has(Op::Variable)) apply("forward_variables", forward_variables);
      if (options_.optimize) apply("simplify", simplify, target_.properties);
      apply("remove_dead_code", remove_dead_code);
      if (!has(Op::Variable) || count(Op::Set) == sets) break;
    }
  }

  // Returns whether there was anything to do.
  bool legalize() {
    const bool lowers = needs_lowering(*current_, target_);
    if (lowers) apply("lower", lower, target_);
    const bool guards = has_unsafe_integers(*current_);
    if (guards) apply("make_integers_safe", make_integers_safe);
    return lowers || guards;
  }

  template <class Function, class... Arguments>
  void apply(std::string_view name, const Function& pass, const Arguments&... arguments) {
    result_ = pass(*current_, arguments...);
    current_ = &result_;
    if (options_.observe) options_.observe(name, result_);
    if (!verify_each_) return;
    try {
      ir::verify(result_);
    } catch (const Error& error) {
      fail(error.kind(), "{}, after the pass {}", error.what(), name);
    }
  }

  [[nodiscard]] std::ptrdiff_t count(Op op) const {
    return std::count_if(current_->body.begin(), current_->body.end(),
                         [op](const Instruction& instruction) { return instruction.op == op; });
  }
  [[nodiscard]] bool has(Op op) const { return count(op) > 0; }
  [[nodiscard]] bool has_shared() const {
    return std::any_of(current_->memories.begin(), current_->memories.end(),
                       [](const ir::Memory& memory) { return memory.space == ir::Space::Shared; });
  }

  const Target& target_;
  const Options& options_;
  bool verify_each_;
  const Kernel* current_;  // The traced kernel until the first pass, and then `result_`.
  Kernel result_;
};

}  // namespace

Kernel prepare(const Kernel& traced, const Target& target, const Options& options) {
  return Pipeline(traced, target, options).run();
}

}  // namespace cubelet::passes
