// A fused multiply-add for machines that lack the instruction, where LLVM would call the C library.
#pragma once

#include "codegen/llvm/writer.hpp"

namespace cubelet::codegen::llvm {

/// `a * b + c` rounded once, on scalars or vectors of f32 or f64.
Value soft_fma(Function& out, const Value& a, const Value& b, const Value& c);

}  // namespace cubelet::codegen::llvm
