// Rounds sizes and offsets to a multiple.
#pragma once

#include <cstdint>

namespace cubelet {

constexpr std::uint64_t round_down(std::uint64_t number, std::uint64_t step) { return number / step * step; }
constexpr std::uint64_t round_up(std::uint64_t number, std::uint64_t step) {
  return round_down(number + step - 1, step);
}

}  // namespace cubelet
