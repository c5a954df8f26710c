// Opens and closes branches and loops, and names the mistakes of leaving them wrongly.
#include "lang/scopes.hpp"

#include <algorithm>

#include "ir/fail.hpp"

namespace cubelet::lang {

using ir::Op;

ScopeId Scopes::open(ir::Id marker) {
  const ir::Instruction& instruction = builder_->kernel()[marker];
  if (open_.size() > ir::kMaxNesting) {
    fail_at(instruction.where, ErrorKind::LimitExceeded,
            "branches and loops nest more than {} deep here. Flatten them with else_if(), switch_() or select().",
            ir::kMaxNesting);
  }
  all_.push_back({open_.size(), all_[current()].loops + (instruction.op == Op::If ? 0 : 1), marker});
  open_.push_back(static_cast<ScopeId>(all_.size() - 1));
  return current();
}

void Scopes::require_innermost(ScopeId scope) const {
  if (current() == scope) return;
  const ir::Instruction& left_open = builder_->kernel()[all_[current()].marker];
  if (left_open.op == Op::For) {
    fail_at(left_open.where, ErrorKind::InvalidKernel,
            "a plain break or return left this device loop at comptime. Use break_if() or return_if().");
  }
  fail_at(left_open.where, ErrorKind::InvalidKernel,
          "an exception left this branch or loop half recorded, and the kernel went on. Let it end the kernel.");
}

void Scopes::close(ScopeId scope) {
  require_innermost(scope);
  const bool branch = builder_->kernel()[all_[scope].marker].op == Op::If;
  all_[scope].end = builder_->statement(branch ? Op::EndIf : Op::EndLoop);
  open_.pop_back();
}

ScopeId Scopes::open_else(ScopeId branch) {
  ir::Kernel& kernel = builder_->kernel();
  if (branch == 0 || all_[branch].end != kernel.size() - 1) return 0;
  kernel.body.pop_back();
  builder_->statement(Op::Else);
  return open(all_[branch].marker);
}

void Scopes::require_open(ScopeId scope, std::string_view thing, Location made) const {
  const std::size_t depth = all_[scope].depth;
  if (depth < open_.size() && open_[depth] == scope) return;
  const ir::Instruction& marker = builder_->kernel()[all_[scope].marker];
  const char* construct = marker.op == Op::If ? "branch" : "loop";
  fail_at(
      builder_->location(), ErrorKind::InvalidKernel,
      "{} made at {} is used outside its {}, which starts at {}. Declare it before the {}, and assign to it inside.",
      thing, describe(made), construct, describe(marker.where), construct);
}

ir::Id Scopes::hoist(ScopeId scope, ir::Id instruction) {
  if (scope != current()) hoisted_.emplace_back(all_[open_[all_[scope].depth + 1]].marker, instruction);
  return instruction;
}

void Scopes::copy_to(ir::Builder& target, std::vector<ir::Id>& mapping) {
  require_innermost(0);
  std::vector<ir::Instruction>& body = builder_->kernel().body;
  const auto place = [&](ir::Id id) {
    if (mapping[id] != ir::kNoId) return;
    for (ir::Id& operand : body[id].operands) operand = mapping[operand];
    mapping[id] = target.append(std::move(body[id]));
  };
  std::sort(hoisted_.begin(), hoisted_.end());
  auto next = hoisted_.begin();
  for (ir::Id id = 0; id < body.size(); ++id) {
    for (; next != hoisted_.end() && next->first == id; ++next) place(next->second);
    place(id);
  }
}

}  // namespace cubelet::lang
