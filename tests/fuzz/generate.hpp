// Makes a program from a seed.
#pragma once

#include <cubelet/ir/properties.hpp>

#include "program.hpp"

namespace cubelet::fuzz {

/// A valid program with no race and one right outcome, within what the device promises. If it is `unchecked`, it is
/// only likely to stay in bounds.
Program generate(std::uint64_t seed, const DeviceProperties& device);

}  // namespace cubelet::fuzz
