// Makes a choice that a call did not find made.
#pragma once

#include <cubelet/ir/error.hpp>

#include "runtime/autotune/choices.hpp"

namespace cubelet::autotune {

/// The ranking from the store or from trials, or null if the heuristic has to do for this call.
const Ranking* choose(const detail::TunedCall& call, Choice& choice);

/// Throws the Error for a call that no candidate can serve. `failures` has nothing for one that does not apply.
[[noreturn]] void fail_all(const detail::TunedCall& call, std::span<const std::optional<Error>> failures);

}  // namespace cubelet::autotune
