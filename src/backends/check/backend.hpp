// The check device: an interpreter that names the bugs in a kernel.
#pragma once

#include "runtime/backend.hpp"

namespace cubelet::check {

std::unique_ptr<runtime::Backend> open(std::span<const std::string> options);

}  // namespace cubelet::check
