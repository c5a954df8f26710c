// The host's model of every real type, which shares no code with the library's.
#pragma once

#include <cubelet/ir/dtype.hpp>

#include <cstdint>
#include <limits>
#include <vector>

namespace cubelet::test {

/// Holds every value of every real type exactly.
using Real = long double;
using Reals = std::vector<Real>;
static_assert(std::numeric_limits<Real>::digits >= 64);

/// Holds the sum, difference or quotient of any two integers.
__extension__ using Wide = __int128;

inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
inline constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();

std::vector<DType> integer_types();
/// The floats that have arithmetic.
std::vector<DType> float_types();
/// Those two together.
std::vector<DType> arithmetic_types();
/// Those, with bool and the 8-bit floats.
std::vector<DType> real_types();

int width_of(DType dtype);
DType unsigned_of_size(std::size_t bytes);
/// The least and greatest finite values.
Real lowest(DType dtype);
Real highest(DType dtype);
/// The distance from `value` to the next float of greater magnitude.
Real spacing(Real value, DType dtype);
bool is_subnormal(Real value, DType dtype);

/// The integer of this type with the same low bits.
Real wrap(Wide value, DType dtype);
/// The nearest float, ties to even.
Real round_to(Real value, DType dtype);
/// What a cast gives.
Real convert(Real value, DType from, DType to);

std::uint64_t bits_of(Real value, DType dtype);
Real value_of(std::uint64_t bits, DType dtype);

/// The values at which operations on a type tend to go wrong.
Reals edge_values(DType dtype);

}  // namespace cubelet::test
