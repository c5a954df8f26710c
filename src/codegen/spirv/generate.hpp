// From the IR to a SPIR-V 1.5 compute shader for Vulkan 1.2. It needs no device.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/spirv/features.hpp"
#include "codegen/spirv/interface.hpp"
#include "passes/pipeline.hpp"

namespace cubelet::spirv {

struct Shader {
  std::vector<std::uint32_t> words;  // Its entry point is "main".
  Interface interface;
  bool needs_plane_dim = false;       // It is right only with subgroups of `Features::plane_dim`.
  bool needs_full_subgroups = false;  // Its pipeline must demand them.
};

/// What `passes::prepare` needs to make a kernel fit for `generate`.
passes::Target make_target(const DeviceProperties& properties, const Features& features);

Shader generate(const ir::Kernel& prepared, const Features& features);

}  // namespace cubelet::spirv
