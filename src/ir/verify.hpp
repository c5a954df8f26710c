// Checks that a kernel is well formed, so that a fault in the tracer or a pass shows where it is made.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

/// Throws an internal Error that names the first instruction with wrong types, operands, visibility or nesting.
void verify(const Kernel& kernel);

}  // namespace cubelet::ir
