// Whether two candidates gave the same elements.
#pragma once

#include <cubelet/ir/dtype.hpp>
#include <cubelet/runtime/autotune.hpp>

namespace cubelet::autotune {

struct Difference {
  std::size_t count = 0;  // Of the elements that differ.
  std::size_t first = 0;
  std::string values;  // Of the first, such as "3 and 4".
};

/// Floats agree within the tolerance, and a NaN with any other. Integers, bools and structs must have the same bytes.
std::optional<Difference> compare(std::span<const std::byte> a, std::span<const std::byte> b, DType dtype,
                                  std::size_t element_bytes, std::optional<Tolerance> tolerance);

}  // namespace cubelet::autotune
