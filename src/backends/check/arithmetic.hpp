// The meaning of every pure operation, over the units of a plane at once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/ops.hpp"

namespace cubelet::check {

/// A value of any type: its bits, zero-extended.
using Word = std::uint64_t;

/// `count` results from as many of each operand. Operands that the operation lacks must still be readable.
struct Batch {
  Word* result;
  const Word* a;
  const Word* b;
  const Word* c;
  std::size_t count;
  DType from;  // The type of the first operand.
  DType to;    // The type of the result.
};

using Compute = void (*)(const Batch&);

/// The function for an arithmetic, comparison or math operation, a Select, a Cast or a Bitcast.
Compute compute_for(ir::Op op, DType from, DType to);

/// One result of an operation on two values of one type.
inline Word combine(Compute compute, DType type, Word a, Word b) {
  Word result = 0;
  compute({&result, &a, &b, &b, 1, type, type});
  return result;
}

}  // namespace cubelet::check
