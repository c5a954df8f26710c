// The branches and loops that are open while a kernel is traced.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "ir/builder.hpp"

namespace cubelet::lang {

/// A branch or loop, numbered as they open. The kernel's top level is 0.
using ScopeId = std::uint32_t;

class Scopes {
 public:
  explicit Scopes(ir::Builder& builder) : builder_(&builder) {}

  [[nodiscard]] ScopeId current() const { return open_.back(); }
  /// Whether a loop is open inside `scope`.
  [[nodiscard]] bool in_loop_since(ScopeId scope) const { return all_[current()].loops > all_[scope].loops; }

  /// Opens the scope of the If, For or Loop that was just emitted.
  ScopeId open(ir::Id marker);
  /// Emits the end of `scope`. Throws if a plain `break` or `return` left a loop open inside it.
  void close(ScopeId scope);
  /// If nothing has been emitted since `branch` closed, turns its EndIf into an Else and opens that. Otherwise gives 0.
  ScopeId open_else(ScopeId branch);

  /// Throws unless `scope` is still open. `thing` was made there, on the line `made`.
  void require_open(ScopeId scope, std::string_view thing, Location made) const;

  /// Moves an instruction out to the open `scope`, in front of the construct that the trace is now inside.
  ir::Id hoist(ScopeId scope, ir::Id instruction);

  /// Appends the finished trace to `target`, with hoisted instructions in their places. `mapping` has an entry for each
  /// instruction and gets their new ids; those that have one already are left out.
  void copy_to(ir::Builder& target, std::vector<ir::Id>& mapping);

 private:
  struct Scope {
    std::size_t depth = 0;
    std::size_t loops = 0;  // Itself and those around it.
    ir::Id marker = ir::kNoId;
    ir::Id end = ir::kNoId;
  };

  void require_innermost(ScopeId scope) const;

  ir::Builder* builder_;
  std::vector<Scope> all_{Scope{}};
  std::vector<ScopeId> open_{0};
  std::vector<std::pair<ir::Id, ir::Id>> hoisted_;  // A marker, and an instruction that goes before it.
};

}  // namespace cubelet::lang
