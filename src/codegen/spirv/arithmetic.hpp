// Translates the instructions that compute a value from their operands alone.
#pragma once

#include <vector>

#include "codegen/spirv/emitter.hpp"

namespace cubelet::spirv {

/// The type in which selects and variables hold a value. A driver may move a float with arithmetic that changes a zero
/// or a subnormal, so floats are held as integers.
DType carrier_of(DType dtype);

/// The products that the one sum which uses them takes in as a fused multiply-add, by their ids.
///
/// A driver may reassociate any float operation that lacks NoContraction, which the IR's meaning does not allow. So
/// every operation that is not fast has that decoration, and the generator does the contracting.
std::vector<bool> contracted_products(const ir::Kernel& kernel);

/// An instruction of the Arithmetic, Comparison or Math family.
Word emit_arithmetic(Emitter& out, const ir::Instruction& instruction, const std::vector<bool>& contracted);

/// An instruction of the Conversion family.
Word emit_conversion(Emitter& out, const ir::Instruction& instruction);

}  // namespace cubelet::spirv
