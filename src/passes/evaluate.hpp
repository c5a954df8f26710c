// Computes an operation on constants, with the meaning that it has on every device.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ir/ops.hpp"

namespace cubelet::passes {

/// The bits of `op`'s result, of type `result`, from the bits of its operands, the first of type `operand`. It gives
/// nothing for an operation that is not pure, or whose result is defined only to within some ULPs.
std::optional<std::uint64_t> evaluate(ir::Op op, DType result, DType operand, const std::array<std::uint64_t, 3>& bits);

}  // namespace cubelet::passes
