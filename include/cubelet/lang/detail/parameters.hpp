// How a kernel's parameters come into its trace, by the numbers that the launch gave them.
#pragma once

#include <cubelet/lang/detail/tracing.hpp>

namespace cubelet::detail {

/// The launch's first scalars are the runtime's own.
enum ReservedScalar : std::uint32_t {
  kFirstCubeScalar = 0,  // Three: where the dispatch starts, when a grid is split.
  kCubeCountScalar = 3,  // Three.
  kLogSiteScalar = 6,    // The number of the kernel's first print or assertion in the device's log.
  kReservedScalars = 7,
};

/// A Divisor takes this many scalars, and a complex number two.
inline constexpr std::uint32_t kDivisorScalars = 4;

Array buffer_parameter(std::uint32_t number, Form form);
Cell scalar_parameter(std::uint32_t number, Form form);

}  // namespace cubelet::detail
