// Conversions between the bits of floats and their values. They are the interpreter's own, in integer arithmetic, so
// that a fault in those of the compiler shows as a difference.
#pragma once

#include <cubelet/ir/dtype.hpp>

#include <cstdint>

namespace cubelet::check {

/// The exact value of a float of any type.
double float_value(std::uint64_t bits, DType type);

/// The float nearest to `value`, ties to even. 8-bit floats saturate.
std::uint64_t nearest_float(double value, DType type);

/// The same for a whole number, which a double may not hold.
std::uint64_t nearest_float_to_integer(std::uint64_t magnitude, DType type);

}  // namespace cubelet::check
