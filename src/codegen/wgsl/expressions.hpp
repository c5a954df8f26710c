// The operations that are one WGSL expression: arithmetic, comparisons, conversions, math and planes.
#pragma once

#include <span>
#include <string>

#include "ir/kernel.hpp"

namespace cubelet::wgsl {

/// Whether WGSL has a function of this operation's name and operands. How exact it is, is another matter.
bool has_builtin(ir::Op op);

/// `operands` are the names or literals of the instruction's operands.
std::string expression(const ir::Kernel& kernel, const ir::Instruction& instruction,
                       std::span<const std::string> operands);

}  // namespace cubelet::wgsl
