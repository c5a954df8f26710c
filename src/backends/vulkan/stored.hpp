// A program as bytes that outlast the process, and what those bytes depend on.
#pragma once

#include <string>
#include <string_view>

#include "backends/vulkan/capabilities.hpp"
#include "codegen/spirv/generate.hpp"
#include "runtime/backend.hpp"

namespace cubelet::vulkan {

struct Stored {
  spirv::Shader shader;
  std::string pipeline_cache;  // The driver's own code. Only the driver that made it can use it.
};

std::string encode(const Stored& stored);

/// Throws unless `code` is whole, is of this version, and takes the arguments of `traced` as this device passes them.
Stored decode(std::string_view code, const ir::Kernel& traced, const spirv::Features& features);

/// The target is what the SPIR-V depends on. The compiler is the driver, so that a new one gets a new pipeline cache.
runtime::Toolchain toolchain_of(const Capabilities& capabilities);

}  // namespace cubelet::vulkan
