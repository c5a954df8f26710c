// Arithmetic, conversions and math functions in software, for targets that lack them.
#pragma once

#include <cubelet/ir/properties.hpp>

#include "ir/builder.hpp"

namespace cubelet::lang {

/// Emits simpler instructions with the meaning of `instruction`, whose operands are values of `builder`, and gives
/// their result. It takes any Arithmetic, Comparison, Cast or Math instruction outside the core that every generator
/// has. What it emits may need lowering in turn, but never leads back to the same instruction.
ir::Id lower_in_software(ir::Builder& builder, const DeviceProperties& properties, const ir::Instruction& instruction);

struct UsualCase {
  ir::Id value;
  ir::Id is_rare;  ///< If it is true, the value means nothing.
};
/// Emits a Sin, a Cos or a Div of f32 with no branch for its operand, or its dividend. Quotients share the reciprocal
/// of their divisor.
UsualCase lower_usual_case(ir::Builder& builder, const DeviceProperties& properties,
                           const ir::Instruction& instruction);

}  // namespace cubelet::lang
