// The passes, each defined in the file of its name. pipeline.cpp puts them in order.
#pragma once

#include "passes/pipeline.hpp"
#include "passes/rewriter.hpp"

namespace cubelet::passes {

/// Makes the guard of each bounds check true. Masks stay.
Kernel drop_bounds_checks(const Kernel& kernel);

/// Replaces each Get whose value is known by that value, and drops the Sets that no Get can see.
Kernel forward_variables(const Kernel& kernel);

/// Folds constants, applies identities, merges equal values, and decides the comparisons, guards and branches that
/// follow from intervals and from the conditions on the way to them. It adds only operations of the core.
Kernel simplify(const Kernel& kernel, const DeviceProperties& properties);

/// Drops the instructions, branches, loops and memories that no effect depends on. Buffers keep their bindings.
Kernel remove_dead_code(const Kernel& kernel);

/// Gives the f32 sines, cosines and quotients of a stretch of arithmetic one branch for all their rare cases.
Kernel share_rare_cases(const Kernel& kernel, const Target& target);

/// Whether some instruction is neither in the core nor native, or is a plane position on a target of fixed width.
bool needs_lowering(const Kernel& kernel, const Target& target);

/// Rewrites such instructions in simpler ones, until none is left.
Kernel lower(const Kernel& kernel, const Target& target);

/// Whether some integer division or shift has a right operand that is not a harmless constant.
bool has_unsafe_integers(const Kernel& kernel);

/// Spells out what integer division and shifts mean where hardware leaves them undefined.
Kernel make_integers_safe(const Kernel& kernel);

/// Gives each Shared memory an offset, and the kernel its `shared_bytes`.
Kernel pack_shared(const Kernel& kernel);

/// Replaces each AssumeUniform by its operand.
Kernel strip_assumptions(const Kernel& kernel);

/// Throws if a packed kernel has more Shared memory than the device.
void check_shared_bytes(const Kernel& packed, const DeviceProperties& properties);

}  // namespace cubelet::passes
