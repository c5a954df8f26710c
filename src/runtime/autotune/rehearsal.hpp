// Calls a candidate to see what it would do, and runs none of it.
//
// A candidate may call another tuner. The inputs of that inner call have no contents yet, but the commands that would
// give them theirs have been recorded. The inner trials run those first, as their prelude, on copies like the rest.
#pragma once

#include <cubelet/runtime/autotune.hpp>

#include <exception>
#include <optional>
#include <unordered_set>

#include "runtime/recording.hpp"

namespace cubelet::autotune {

using Commands = std::vector<runtime::Command>;

/// What one call of a candidate gave.
struct Rehearsal {
  Commands commands;
  /// The blocks that nothing but the commands keeps, since the candidate allocated and dropped them.
  std::unordered_set<detail::Block*> scratch;
  /// What it threw after those commands.
  std::optional<Error> failure;

  /// Whether a region of its commands has bytes that the caller can see.
  [[nodiscard]] bool is_callers(const detail::Region& region) const {
    return region.count != 0 && !scratch.contains(region.block.get());
  }
};

/// `prelude` is that of the call itself. If it is null, tuners that the candidate calls run no trials.
Rehearsal rehearse(const detail::TunedCall& call, std::size_t candidate, const Commands* prelude);

/// The prelude for a call that this thread makes now. It is empty unless the call is a candidate's, and nothing if
/// trials are not possible, as within `Device::capture`.
std::optional<Commands> prelude_for(const detail::DeviceState& device);

/// If this thread is rehearsing, has `rehearse` throw the exception that is being handled, which is no candidate's
/// fault.
void fail_outer_tuner(const detail::DeviceState& device);

}  // namespace cubelet::autotune
