// Fragments with multi-stage copies, for devices whose planes have matrix units.
#pragma once

#include "kernels/matmul/parts/results.hpp"
#include "kernels/matmul/parts/source.hpp"

namespace cubelet::kernels::detail::multiplying {

extern const Algorithm kFragments;

/// Whether an operand's source `has_addresses`. If not, its runs pass through registers.
enum class Addresses : std::uint8_t { No, Yes };

/// Whether a tiling has the main loop whose products lag behind its loads, which is the only one for a single stage.
inline bool lags(const DeviceProperties& device, const Tiling& tiling) {
  return !device.has_async_copies && tiling.variant > 0;
}

/// The plans that work for such sources, whose decoded layouts are the problem's. There are none unless the matrix
/// units take those types as they are.
std::vector<Candidate> fragment_candidates(const DeviceProperties& device, const Problem& problem, Addresses a,
                                           Addresses b);

/// Has the cube compute a block from any two sources, with the tiling of one of those plans. It is called once, outside
/// any device loop or branch: the results then reuse the `Shared` memory of the operands.
void multiply_in_fragments(const Tiling& tiling, const Block& block, const Source& a, const Source& b,
                           DType accumulator, const Results& results);

}  // namespace cubelet::kernels::detail::multiplying
