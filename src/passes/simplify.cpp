// Feeds a kernel through the Folder, tells it the conditions under which each part runs, and removes the control flow
// whose outcome is known.
#include "passes/folder.hpp"
#include "passes/passes.hpp"
#include "passes/ranges.hpp"

namespace cubelet::passes {
namespace {

class Simplifier {
 public:
  Simplifier(const Kernel& kernel, const DeviceProperties& properties)
      : kernel_(kernel),
        partner_(ir::partners(kernel)),
        has_exit_(kernel.size()),
        rewriter_(kernel),
        folder_(rewriter_.builder(), properties, kernel.size()) {
    for (Id id = 0; id < kernel.size(); ++id) {
      if (leaves_turn(kernel[id].op)) has_exit_[partner_[id]] = true;
    }
  }

  Kernel run() {
    for (Id id = 0; id < kernel_.size();) id = visit(id);
    return rewriter_.finish();
  }

 private:
  // An arm or a loop's body that the sweep is in.
  struct Region {
    Id end;        // Its closing marker, in the source.
    bool inlined;  // Whether it is sure to run once, and so has no markers in the result.
    Id condition = kNoId;
  };

  // Each of these returns the instruction to go on with.
  Id visit(Id id) {
    Instruction instruction = rewriter_.translate(id);
    switch (instruction.op) {
      case Op::If: return visit_if(id, std::move(instruction));
      case Op::For:
      case Op::Loop: return visit_loop(id, std::move(instruction));
      case Op::Else:
      case Op::EndIf:
      case Op::EndLoop: return visit_end(id, std::move(instruction));
      case Op::BreakIf:
      case Op::ContinueIf:
      case Op::ReturnIf: return visit_exit(id, std::move(instruction));
      default: return visit_plain(id, std::move(instruction));
    }
  }

  Id visit_plain(Id id, Instruction instruction) {
    const Id value = folder_.add(std::move(instruction));
    rewriter_.bind(id, value);
    if (const std::optional<Range> range = range_of_position(kernel_, id)) {
      folder_.facts().assume(Op::Le, rewriter_.renamed(range->begin), value);
      folder_.facts().assume(Op::Lt, value, rewriter_.renamed(range->end));
    }
    return id + 1;
  }

  Id visit_if(Id id, Instruction branch) {
    const Id condition = branch.operands[0];
    const Interval truth = folder_.facts()[condition];
    if (!truth.is_single()) {
      open(id, std::move(branch), condition);
      folder_.facts().assume(condition, true);
      return id + 1;
    }
    const Id arm = truth.low == 1 ? id : partner_[id];
    if (kernel_[arm].op != Op::EndIf) regions_.push_back({.end = partner_[arm], .inlined = true});
    return arm + 1;
  }

  Id visit_loop(Id id, Instruction loop) {
    if (loop.op == Op::Loop) {
      open(id, std::move(loop));
      return id + 1;
    }
    const Id count = loop.operands[0];
    const Interval turns = folder_.facts()[count];
    if (turns.high == 0) return partner_[id] + 1;
    if (turns == Interval{1, 1} && !has_exit_[id]) {
      rewriter_.bind(id, folder_.constant(loop.type, 0));
      regions_.push_back({.end = partner_[id], .inlined = true});
      return id + 1;
    }
    open(id, std::move(loop));
    folder_.facts().assume(Op::Lt, rewriter_.renamed(id), count);
    return id + 1;
  }

  Id visit_end(Id id, Instruction marker) {
    const Region region = regions_.back();
    regions_.pop_back();
    if (region.inlined) return (marker.op == Op::Else ? partner_[id] : id) + 1;
    folder_.close_region();
    if (marker.op == Op::Else) {
      open(id, std::move(marker));
      folder_.facts().assume(region.condition, false);
    } else {
      folder_.add(std::move(marker));
    }
    return id + 1;
  }

  Id visit_exit(Id id, Instruction exit) {
    const Id condition = exit.operands[0];
    const Interval truth = folder_.facts()[condition];
    if (truth.high == 0) return id + 1;
    if (truth.low == 0) {
      folder_.add(std::move(exit));
      folder_.facts().assume(condition, false);
      return id + 1;
    }
    // Nothing more of this region runs.
    while (!regions_.empty() && regions_.back().inlined) regions_.pop_back();
    if (regions_.empty()) return kernel_.size();
    folder_.add(std::move(exit));
    return regions_.back().end;
  }

  void open(Id id, Instruction marker, Id condition = kNoId) {
    rewriter_.bind(id, folder_.add(std::move(marker)));
    folder_.open_region();
    regions_.push_back({.end = partner_[id], .inlined = false, .condition = condition});
  }

  const Kernel& kernel_;
  std::vector<Id> partner_;
  std::vector<bool> has_exit_;  // For each loop, whether a BreakIf or a ContinueIf names it.
  Rewriter rewriter_;
  Folder folder_;
  std::vector<Region> regions_;
};

}  // namespace

Kernel simplify(const Kernel& kernel, const DeviceProperties& properties) {
  return Simplifier(kernel, properties).run();
}

}  // namespace cubelet::passes
