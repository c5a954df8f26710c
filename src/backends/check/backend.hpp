// The check device: an interpreter that names the bugs in a kernel.
#pragma once

#include "runtime/backend.hpp"

namespace cubelet::check {

std::unique_ptr<runtime::Backend> open(std::span<const std::string> options);

/// How many instructions the launches on a back end from `open` have run, each counted once for every unit.
std::uint64_t unit_operations(const runtime::Backend& backend);

}  // namespace cubelet::check
