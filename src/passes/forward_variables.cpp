// Turns variables back into plain values wherever one definition reaches a Get.
//
// Each variable remembers the last instruction that showed its contents: its declaration, a Set or a Get. That is
// still true at a later Get if its region is still open, and no loop entered since then sets the variable. Both tests
// are made at the Get, so a branch or a loop costs nothing for the variables that it does not touch.
#include <algorithm>

#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

class Forwarder {
 public:
  explicit Forwarder(const Kernel& kernel)
      : kernel_(kernel), partner_(ir::partners(kernel)), notes_(kernel.size()), regions_{kernel.size()} {
    for (Id id = kernel.size(); id-- > 0;) {
      notes_[id].stands_for = id;
      if (kernel[id].op == Op::Set) notes_[id].next_set = std::exchange(notes_[kernel[id].operands[0]].next_set, id);
    }
  }

  Kernel run() {
    for (Id id = 0; id < kernel_.size(); ++id) visit(id);
    Rewriter rewriter(kernel_);
    for (Id id = 0; id < kernel_.size(); ++id) {
      if (notes_[id].stands_for != id) {
        rewriter.bind(id, rewriter.renamed(notes_[id].stands_for));
      } else if (!is_unread(id)) {
        rewriter.keep(id);
      }
    }
    return rewriter.finish();
  }

 private:
  struct Note {
    Id stands_for = kNoId;  // Any instruction: itself, or for a forwarded Get its value.
    Id next_set = kNoId;    // A Set: the next one of its variable. A variable: the first one not visited yet.

    // A variable.
    Id contents = kNoId;
    Id shown_at = kNoId;
    Id shown_until = 0;  // The end of the region of `shown_at`.
    Id last_get = 0;     // Of those that stay.

    // A Set.
    Id reaches_from = 0;  // The first place where a Get could see it: before it, if it is in a loop.
    bool needless = false;
  };

  void visit(Id id) {
    const Instruction& instruction = kernel_[id];
    const Op op = instruction.op;
    if (closes_region(op)) regions_.pop_back();
    if (opens_region(op)) regions_.push_back(partner_[id]);
    if (opens_loop(op)) loops_.push_back(id);
    if (op == Op::EndLoop) loops_.pop_back();
    if (leaves_turn(op)) last_exit_ = id;

    if (op == Op::Variable) show(notes_[id], id, notes_[instruction.operands[0]].stands_for);
    if (op == Op::Get) visit_get(id, notes_[instruction.operands[0]]);
    if (op == Op::Set) visit_set(id, instruction.operands[0], notes_[instruction.operands[1]].stands_for);
  }

  void visit_get(Id id, Note& variable) {
    if (is_known(variable, id)) {
      notes_[id].stands_for = variable.contents;
      return;
    }
    variable.last_get = id;
    show(variable, id, id);
  }

  void visit_set(Id id, Id declaration, Id value) {
    Note& variable = notes_[declaration];
    notes_[id].needless = is_known(variable, id) && variable.contents == value;
    variable.next_set = notes_[id].next_set;
    if (notes_[id].needless) return;

    const Id earlier = variable.shown_at;
    const bool overwrites = kernel_[earlier].op == Op::Set && variable.shown_until == regions_.back();
    if (overwrites && last_exit_ < earlier) notes_[earlier].needless = true;
    notes_[id].reaches_from = std::min(id, outermost_loop_after(declaration));
    show(variable, id, value);
  }

  void show(Note& variable, Id at, Id contents) const {
    variable.contents = contents;
    variable.shown_at = at;
    variable.shown_until = regions_.back();
  }

  [[nodiscard]] bool is_known(const Note& variable, Id at) const {
    if (variable.shown_until < at) return false;
    const Id loop = outermost_loop_after(variable.shown_at);
    return loop == kNoId || variable.next_set > partner_[loop];
  }

  [[nodiscard]] Id outermost_loop_after(Id id) const {
    const auto loop = std::upper_bound(loops_.begin(), loops_.end(), id);
    return loop == loops_.end() ? kNoId : *loop;
  }

  [[nodiscard]] bool is_unread(Id id) const {
    const Instruction& instruction = kernel_[id];
    if (instruction.op == Op::Variable) return notes_[id].last_get == 0;
    if (instruction.op != Op::Set) return false;
    return notes_[id].needless || notes_[instruction.operands[0]].last_get < notes_[id].reaches_from;
  }

  const Kernel& kernel_;
  std::vector<Id> partner_;
  std::vector<Note> notes_;
  std::vector<Id> regions_;  // Where each open region ends.
  std::vector<Id> loops_;    // Where each open loop starts.
  Id last_exit_ = 0;
};

}  // namespace

Kernel forward_variables(const Kernel& kernel) { return Forwarder(kernel).run(); }

}  // namespace cubelet::passes
