// Runs a program on a device, and compares what two runs leave behind.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <optional>

#include "program.hpp"

namespace cubelet::fuzz {

/// The allocations after a launch.
using Outcome = std::vector<Allocation>;

/// Throws an Error if the kernel is invalid, or if the device fails.
Outcome run(const Program& program, const Device& device);

/// The first element in which they differ, in words.
std::optional<std::string> difference(const Program& program, const Outcome& expected, const Outcome& actual);

}  // namespace cubelet::fuzz
