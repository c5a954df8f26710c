// Recognises the variable of a loop over `range(begin, end, step)`, which the IR has only as a counted loop.
#pragma once

#include <optional>

#include "passes/rewriter.hpp"

namespace cubelet::passes {

/// Values that a loop's variable lies between: `begin <= variable < end`.
struct Range {
  Id begin;
  Id end;
};

/// The range of `id`, if it is `begin + turn * step` in a loop that counts the upward steps from `begin` to an end.
/// Intervals cannot find it, since it rests on how the count was computed.
std::optional<Range> range_of_position(const Kernel& kernel, Id id);

}  // namespace cubelet::passes
