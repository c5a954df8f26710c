// An unchecked launch: its author vouches for every index. The comparisons are left for dead-code removal.
#include "passes/passes.hpp"

namespace cubelet::passes {

Kernel drop_bounds_checks(const Kernel& kernel) {
  return rewrite(kernel, [](ir::Builder& out, Instruction instruction) {
    if (ir::is_access(instruction.op) && instruction.access.guard == ir::Guard::Bounds) {
      instruction.operands[1] = out.boolean(true);
    }
    return out.append(std::move(instruction));
  });
}

}  // namespace cubelet::passes
