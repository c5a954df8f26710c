// Runs a dispatch.
#pragma once

#include "backends/check/options.hpp"
#include "backends/check/program.hpp"

namespace cubelet::check {

/// Throws the first fault that it finds, as an Error of kind KernelFault.
void run(const Program& program, const Options& options, const runtime::Dispatch& dispatch);

}  // namespace cubelet::check
