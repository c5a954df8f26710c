// Finds where the units of a kernel can hand data to each other through buffers.
//
// That takes a Coherent buffer, whose loads go past the nearest cache, and a barrier that waits for buffer writes. Most
// kernels with barriers exchange only Shared memory, and should pay for neither.
#pragma once

#include <vector>

#include "ir/kernel.hpp"

namespace cubelet::spirv {

struct Coherence {
  std::vector<bool> memories;  // The buffers that must be Coherent.
  std::vector<bool> barriers;  // By id, the barriers that must order buffer accesses.
};

Coherence coherence_of(const ir::Kernel& kernel);

}  // namespace cubelet::spirv
