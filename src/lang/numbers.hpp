// Gives a host number the type of a traced one, for literals and for a launch's scalars.
#pragma once

#include <cubelet/lang/detail/number.hpp>

#include <array>
#include <optional>
#include <string>

namespace cubelet::lang {

constexpr bool is_vector_width(int width) {
  return width >= 1 && width <= kMaxVectorWidth && (width & (width - 1)) == 0;
}

/// The bits of `number` as a `dtype`, with the imaginary part second, or nothing if it does not fit. Floats round.
std::optional<std::array<std::uint64_t, 2>> fit(const detail::Number& number, DType dtype);

std::string to_string(const detail::Number& number);

}  // namespace cubelet::lang
