// The shape of a launch.
#pragma once

#include <cubelet/runtime/buffer.hpp>

#include <concepts>
#include <cstdint>
#include <optional>

namespace cubelet {

/// One, two or three extents, written `64` or `{16, 16}`.
struct Dim3 {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  constexpr Dim3() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Dim3(X x_extent, Y y_extent = 1, Z z_extent = 1)
      : x(static_cast<std::int64_t>(x_extent)),
        y(static_cast<std::int64_t>(y_extent)),
        z(static_cast<std::int64_t>(z_extent)) {}

  bool operator==(const Dim3&) const = default;
};

namespace detail {

struct Coverage {
  /// If set, the device works out a grid with at least this many units.
  std::optional<std::uint64_t> units = {};

  bool operator==(const Coverage&) const = default;
};

}  // namespace detail

/// How many cubes a launch has, and how many units each. The size of a cube is compiled in; their number is not.
struct Grid {
  Dim3 cubes = {};
  Dim3 units = {};
  detail::Coverage coverage = {};  ///< Only `cover` sets it.

  /// At least `count` units, in cubes of the size that suits the device.
  static constexpr Grid cover(std::uint64_t count) { return {.coverage = {count}}; }

  /// At least `count` units along each axis, in cubes of `units`.
  static constexpr Grid cover(Dim3 count, Dim3 units) {
    // Extents that make no sense pass through, for the launch to name.
    const auto cubes = [](std::int64_t all, std::int64_t each) {
      return all > 0 && each > 0 ? (all - 1) / each + 1 : all;
    };
    return {.cubes = {cubes(count.x, units.x), cubes(count.y, units.y), cubes(count.z, units.z)}, .units = units};
  }
};

/// A grid whose number of cubes is read on the device when the launch runs, so that an earlier kernel can decide it
/// and the host need not wait.
struct IndirectGrid {
  /// One, two or three elements: the cubes along x, y and z.
  Buffer<std::uint32_t> cubes;
  Dim3 units = {};
};

}  // namespace cubelet
