// A compiled shader, and the layout of its arguments.
#pragma once

#include <string>
#include <string_view>

#include "backends/vulkan/context.hpp"
#include "codegen/spirv/generate.hpp"

namespace cubelet::vulkan {

/// Where the driver keeps the code of one pipeline.
class PipelineCache {
 public:
  /// It starts from `data` if this driver on this kind of adapter made that, and otherwise empty.
  explicit PipelineCache(const Context& context, std::string_view data = {});

  [[nodiscard]] VkPipelineCache handle() const { return *handle_; }
  /// Empty if the driver fails to give it.
  [[nodiscard]] std::string data() const;

 private:
  const Context& context_;
  Owned<VkPipelineCache> handle_;
};

struct Pipeline {
  /// It takes no lock, so that threads compile side by side.
  Pipeline(const Context& context, const ir::Kernel& kernel, const spirv::Shader& shader,
           VkPipelineCache cache = VK_NULL_HANDLE);

  std::string name;
  std::uint32_t units;
  spirv::Interface interface;
  std::uint32_t push_bytes;                 // 0 if the block of arguments is a uniform buffer.
  Owned<VkDescriptorSetLayout> set_layout;  // Null if there are no descriptors.
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
};

}  // namespace cubelet::vulkan
