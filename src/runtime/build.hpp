// The step that makes a traced specialisation ready, whichever thread takes it.
#pragma once

#include "runtime/specialization.hpp"

namespace cubelet::runtime {

/// Loads stored code, or else compiles and stores it, unless the specialisation is ready. Threads take turns.
void load_or_compile(detail::DeviceState& device, Specialization& target);

}  // namespace cubelet::runtime
