// Gives SPIR-V to the driver.
#include "backends/vulkan/pipeline.hpp"

#include "ir/fail.hpp"

namespace cubelet::vulkan {
namespace {

Owned<VkDescriptorSetLayout> make_set_layout(const Context& context, const spirv::Interface& interface) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  const auto add = [&](VkDescriptorType type) {
    bindings.push_back({static_cast<std::uint32_t>(bindings.size()), type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  };
  while (bindings.size() < interface.storage_descriptors()) add(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
  if (interface.block_is_uniform) add(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  if (bindings.empty()) return {};
  const VkDescriptorSetLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             .bindingCount = static_cast<std::uint32_t>(bindings.size()),
                                             .pBindings = bindings.data()};
  return context.create(context.vk.vkCreateDescriptorSetLayout, context.vk.vkDestroyDescriptorSetLayout, info,
                        "create a descriptor set layout");
}

Owned<VkPipelineLayout> make_layout(const Context& context, std::uint32_t push_bytes,
                                    VkDescriptorSetLayout set_layout) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = set_layout != VK_NULL_HANDLE ? 1U : 0U,
                                        .pSetLayouts = &set_layout,
                                        .pushConstantRangeCount = push_bytes != 0 ? 1U : 0U,
                                        .pPushConstantRanges = &range};
  return context.create(context.vk.vkCreatePipelineLayout, context.vk.vkDestroyPipelineLayout, info,
                        "create a pipeline layout");
}

Owned<VkPipeline> make_pipeline(const Context& context, const spirv::Shader& shader, VkPipelineLayout layout,
                                VkPipelineCache cache, const std::string& name) {
  const DeviceApi& vk = context.vk;
  const std::string what = fmt::format("compile the kernel '{}'", name);
  const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = shader.words.size() * sizeof(std::uint32_t),
                                      .pCode = shader.words.data()};
  const Owned<VkShaderModule> module = context.create(vk.vkCreateShaderModule, vk.vkDestroyShaderModule, code, what);

  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = context.capabilities.shaders.plane_dim};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = *module,
                                             .pName = "main"},
                                   .layout = layout};
  if (shader.needs_plane_dim && context.capabilities.can_require_plane_dim) info.stage.pNext = &size;
  if (shader.needs_full_subgroups) info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;

  VkPipeline pipeline = VK_NULL_HANDLE;
  const VkResult result = vk.vkCreateComputePipelines(context.handles.device, cache, 1, &info, nullptr, &pipeline);
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) check(result, what);
  if (result != VK_SUCCESS) {
    fail(ErrorKind::Compilation,
         "Vulkan could not {}: the driver refused it (VkResult {}). Set CUBELET_DUMP_DIR to get its SPIR-V", what,
         static_cast<int>(result));
  }
  return {context.handles.device, pipeline, vk.vkDestroyPipeline};
}

}  // namespace

// Drivers are meant to check the header themselves, and not all do.
PipelineCache::PipelineCache(const Context& context, std::string_view data) : context_(context) {
  const VkPipelineCacheHeaderVersionOne& header = context.capabilities.cache_header;
  VkPipelineCacheCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  if (data.starts_with({reinterpret_cast<const char*>(&header), sizeof header})) {
    info.initialDataSize = data.size();
    info.pInitialData = data.data();
  }
  handle_ = context.create(context.vk.vkCreatePipelineCache, context.vk.vkDestroyPipelineCache, info,
                           "create a pipeline cache");
}

std::string PipelineCache::data() const {
  std::size_t bytes = 0;
  const auto get = [&](void* target) {
    return context_.vk.vkGetPipelineCacheData(context_.handles.device, *handle_, &bytes, target) == VK_SUCCESS;
  };
  std::string data(get(nullptr) ? bytes : 0, '\0');
  data.resize(!data.empty() && get(data.data()) ? bytes : 0);
  return data;
}

Pipeline::Pipeline(const Context& context, const ir::Kernel& kernel, const spirv::Shader& shader, VkPipelineCache cache)
    : name(kernel.name),
      units(kernel.units),
      interface(shader.interface),
      push_bytes(interface.block_is_uniform ? 0 : interface.block_bytes) {
  const std::uint32_t most = context.capabilities.limits.maxUniformBufferRange;
  if (interface.block_bytes > most) {
    fail(ErrorKind::LimitExceeded, "the arguments of the kernel '{}' take {} bytes, and {} allows {}", name,
         interface.block_bytes, context.capabilities.properties.name, most);
  }
  set_layout = make_set_layout(context, interface);
  layout = make_layout(context, push_bytes, *set_layout);
  handle = make_pipeline(context, shader, *layout, cache, name);
}

}  // namespace cubelet::vulkan
