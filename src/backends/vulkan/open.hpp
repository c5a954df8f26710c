// The Vulkan back end's entry in the list of back ends. It needs no Vulkan header.
#pragma once

#include "runtime/backend.hpp"

namespace cubelet::vulkan {

std::unique_ptr<runtime::Backend> open(std::span<const std::string> options);

}  // namespace cubelet::vulkan
