// Interval analysis: the least and the greatest number that each integer or bool can be.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <array>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/types.hpp"

namespace cubelet::passes {

/// Holds every integer of the IR, signed or not, and their sums.
__extension__ using Wide = __int128;

/// The number that an integer or a bool with these bits stands for.
constexpr Wide number_of(std::uint64_t bits, DType type) {
  return is_signed_integer(type) ? Wide{ir::sign_extend(bits, type)} : Wide{bits & ir::mask_of(type)};
}

/// Whether values of `type` have intervals.
constexpr bool is_discrete(DType type) { return is_integer(type) || type == DType::Bool; }

/// The numbers from `low` to `high`, both included.
struct Interval {
  Wide low = 0;
  Wide high = 0;

  /// Every number of a type. For a type that is not discrete, it is only good for saying that nothing is known.
  static constexpr Interval of(DType type) {
    if (type == DType::None) return {0, 1};
    return {is_signed_integer(type) ? -Wide{ir::sign_bit(type)} : 0,
            is_signed_integer(type) ? ir::largest_bits(type) : ir::mask_of(type)};
  }

  [[nodiscard]] constexpr bool is_single() const { return low == high; }
  [[nodiscard]] constexpr bool is_empty() const { return low > high; }
  [[nodiscard]] constexpr bool contains(Interval other) const { return low <= other.low && other.high <= high; }
  [[nodiscard]] constexpr Interval intersect(Interval other) const {
    return {low > other.low ? low : other.low, high < other.high ? high : other.high};
  }
  bool operator==(const Interval&) const = default;
};

/// The interval of an instruction of `kernel`, from those of its first operands. Wrapping is accounted for.
Interval interval_of(const ir::Kernel& kernel, const DeviceProperties& properties, const ir::Instruction& instruction,
                     const std::array<Interval, 3>& operands);

/// The interval of each value, by its id. It takes no account of conditions; `Facts` does.
std::vector<Interval> intervals(const ir::Kernel& kernel, const DeviceProperties& properties);

}  // namespace cubelet::passes
