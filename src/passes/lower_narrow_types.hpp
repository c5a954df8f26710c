// 8- and 16-bit types for a target that has only 32-bit ones, in registers and in memory.
//
// A signed integer becomes an i32 and any other value a u32 of its bits. Memory keeps its layout and is accessed in
// whole words. A store to part of a word is a pair of atomic operations, so that units may write neighbouring bytes.
#pragma once

#include <functional>

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// A lowered buffer that was aligned to less than 4 bytes starts at the word that has its first byte. The u32 Parameter
/// of this number plus its binding must give that byte's place in the word.
inline constexpr std::uint32_t kFirstSkewParameter = 1U << 16U;

/// Rewrites the 8- and 16-bit types for which `lacks` holds.
/// - The target's `is_native` must refuse everything on them, so that only the core of the IR is left.
/// - Buffers are padded to whole words, and their sizes in bytes fit the index type.
/// - Where a type that is kept is bitcast to a lowered one, or shares a memory with one, it passes through the unsigned
///   integer of its size. A target that keeps a float without that integer has to look for this in the result.
ir::Kernel lower_narrow_types(const ir::Kernel& kernel, const std::function<bool(DType)>& lacks);

}  // namespace cubelet::passes
