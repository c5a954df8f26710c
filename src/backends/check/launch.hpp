// Runs a dispatch.
#pragma once

#include "backends/check/options.hpp"
#include "backends/check/program.hpp"

namespace cubelet::check {

/// Gives the unit-operations that it took, or throws the first fault that it finds as an Error of kind KernelFault.
std::uint64_t run(const Program& program, const Options& options, const runtime::Dispatch& dispatch);

}  // namespace cubelet::check
