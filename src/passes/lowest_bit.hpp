// Finds the operations that take the lowest bit of an integer.
//
// NVIDIA's Vulkan driver makes a bool of such a bit, and beside 64-bit code it sometimes inverts that. Both generators
// for it hide the mask instead, which costs no instruction.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// For `x & 1`, `1 & x` and an unsigned `x % 2`: the place of `x` among the operands.
inline std::optional<std::size_t> takes_lowest_bit(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  if (!is_integer(instruction.type)) return std::nullopt;
  const auto is = [&](std::size_t place, std::uint64_t bits) {
    return kernel.constant(instruction.operands[place]) == bits;
  };
  if (instruction.op == ir::Op::Rem && !is_signed_integer(instruction.type) && is(1, 2)) return 0;
  if (instruction.op == ir::Op::And && (is(0, 1) || is(1, 1))) return is(1, 1) ? 0 : 1;
  return std::nullopt;
}

}  // namespace cubelet::passes
