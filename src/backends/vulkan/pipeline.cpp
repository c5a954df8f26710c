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

Owned<VkPipelineLayout> make_layout(const Context& context, const spirv::Interface& interface,
                                    VkDescriptorSetLayout set_layout) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, interface.block_bytes};
  const VkPipelineLayoutCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .setLayoutCount = set_layout != VK_NULL_HANDLE ? 1U : 0U,
      .pSetLayouts = &set_layout,
      .pushConstantRangeCount = interface.block_bytes != 0 && !interface.block_is_uniform ? 1U : 0U,
      .pPushConstantRanges = &range};
  return context.create(context.vk.vkCreatePipelineLayout, context.vk.vkDestroyPipelineLayout, info,
                        "create a pipeline layout");
}

Owned<VkPipeline> make_pipeline(const Context& context, const spirv::Shader& shader, VkPipelineLayout layout,
                                const std::string& name) {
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
  const VkResult result =
      vk.vkCreateComputePipelines(context.handles.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) check(result, what);
  if (result != VK_SUCCESS) {
    fail(ErrorKind::Compilation,
         "Vulkan could not {}: the driver refused it (VkResult {}). Set CUBELET_DUMP_DIR to get its SPIR-V", what,
         static_cast<int>(result));
  }
  return {context.handles.device, pipeline, vk.vkDestroyPipeline};
}

}  // namespace

Pipeline::Pipeline(const Context& context, const ir::Kernel& kernel, const spirv::Shader& shader)
    : name(kernel.name), units(kernel.units), interface(shader.interface) {
  const std::uint32_t most = context.capabilities.limits.maxUniformBufferRange;
  if (interface.block_bytes > most) {
    fail(ErrorKind::LimitExceeded, "the arguments of the kernel '{}' take {} bytes, and {} allows {}", name,
         interface.block_bytes, context.capabilities.properties.name, most);
  }
  set_layout = make_set_layout(context, interface);
  layout = make_layout(context, interface, *set_layout);
  handle = make_pipeline(context, shader, *layout, name);
}

}  // namespace cubelet::vulkan
