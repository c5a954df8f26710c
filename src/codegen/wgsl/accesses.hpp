// Writes loads, stores and atomics as accesses to the cells of arrays.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "codegen/wgsl/storage.hpp"
#include "codegen/wgsl/syntax.hpp"

namespace cubelet::wgsl {

/// Writes the access `id`, whose operands are spelled `operands`. Returns an expression for each lane of its result.
std::vector<std::string> write_access(Text& text, const ir::Kernel& kernel, const Storage& storage, ir::Id id,
                                      std::span<const std::string> operands);

}  // namespace cubelet::wgsl
