// If-conversion, for GPUs that predicate their accesses.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// Turns a short branch around accesses to buffers into guards on them. With a bounds check inside it, a GPU's compiler
/// leaves such a branch alone, and each load then waits for the one before it: a tiled transpose loses a fifth.
ir::Kernel flatten_branches(const ir::Kernel& kernel);

}  // namespace cubelet::passes
