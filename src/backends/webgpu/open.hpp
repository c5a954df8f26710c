// Opens the WebGPU device that a name asks for. This header needs none of WebGPU's.
#pragma once

#include "runtime/backend.hpp"

namespace cubelet::webgpu {

/// As `runtime::BackendEntry::open`.
std::unique_ptr<runtime::Backend> open(std::span<const std::string> options);

}  // namespace cubelet::webgpu
