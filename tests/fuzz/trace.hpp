// Turns a program's tree into calls of the public language.
#pragma once

#include "operations.hpp"

namespace cubelet::fuzz {

/// In the order of `Binding`.
struct Buffers {
  In<Any> in_a;
  In<Any> in_b;
  In<Vector<Any>> in_vectors;
  Out<Any> out_a;
  Out<Any> out_b;
  Out<Vector<Any>> out_vectors;
  Out<Any> counters;
  Out<std::uint32_t> checksums;
};

/// Throws an Error if the tree names something that it has not declared, as a shrunk one may.
void trace(const Program& program, const Buffers& buffers, const Scalars& scalars);

}  // namespace cubelet::fuzz
