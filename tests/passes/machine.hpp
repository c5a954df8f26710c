// Runs one cube of a Sketch, before or after the passes, with all its units in step. Unlike a device, it takes the IR
// at any stage, so a test can compare the two sides of a pass.
#pragma once

#include <functional>
#include <vector>

#include "passes/rewriter.hpp"

namespace cubelet::passes {

using Words = std::vector<std::uint64_t>;

struct Launch {
  Words input;
  Words output;      // What it holds at the start.
  Words parameters;  // From number 2 on.
  std::uint32_t plane_dim = 32;
  /// Whether to fail on a division or a shift that hardware leaves undefined.
  bool like_hardware = false;
  /// Shown each value that is computed, for each unit, and which units computed it.
  std::function<void(Id, const Words&, const std::vector<bool>&)> watch;
};

/// The output after the run. It throws on an access that is out of bounds under a true guard.
Words execute(const Kernel& kernel, const Launch& launch);

}  // namespace cubelet::passes
