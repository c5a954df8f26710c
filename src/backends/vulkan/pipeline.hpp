// A compiled shader, and the layout of its arguments.
#pragma once

#include <string>

#include "backends/vulkan/context.hpp"
#include "codegen/spirv/generate.hpp"

namespace cubelet::vulkan {

struct Pipeline {
  /// It takes no lock, so that threads compile side by side.
  Pipeline(const Context& context, const ir::Kernel& kernel, const spirv::Shader& shader);

  std::string name;
  std::uint32_t units;
  spirv::Interface interface;
  Owned<VkDescriptorSetLayout> set_layout;  // Null if there are no descriptors.
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
};

}  // namespace cubelet::vulkan
