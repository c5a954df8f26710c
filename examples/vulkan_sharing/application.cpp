// Plain Vulkan: a device, a buffer of pixels that the host can read, and one pipeline.
#include "application.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "shade.h"  // The build makes kShade from shade.comp.

namespace {

constexpr std::uint32_t kGroupSize = 64;  // As in shade.comp.

void must(VkResult result) {
  if (result < VK_SUCCESS) throw std::runtime_error("Vulkan failed with the result " + std::to_string(result));
}

}  // namespace

Application::Application(std::uint32_t pixel_count) : pixel_count_(pixel_count) {
  create_device();
  create_pixels();
  create_pipeline();
}

template <class Info, class Handle>
Handle Application::create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                           void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
  Handle handle = VK_NULL_HANDLE;
  must(make(device, &info, nullptr, &handle));
  cleanup_.steps.emplace_back([this, destroy, handle] { destroy(device, handle, nullptr); });
  return handle;
}

void Application::create_device() {
  const VkApplicationInfo about{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
  must(vkCreateInstance(&instance_info, nullptr, &instance));
  cleanup_.steps.emplace_back([this] { vkDestroyInstance(instance, nullptr); });

  std::uint32_t count = 1;
  must(vkEnumeratePhysicalDevices(instance, &count, &adapter));
  if (count == 0) throw std::runtime_error("Vulkan has no adapter");
  vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, families.data());
  while ((families.at(queue_family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++queue_family;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue_info{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
  const VkDeviceCreateInfo device_info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info};
  must(vkCreateDevice(adapter, &device_info, nullptr, &device));
  cleanup_.steps.emplace_back([this] { vkDestroyDevice(device, nullptr); });
  vkGetDeviceQueue(device, queue_family, 0, &queue);
}

void Application::create_pixels() {
  pixels_ = create(vkCreateBuffer, vkDestroyBuffer,
                   {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                    .size = pixel_count_ * sizeof(std::uint32_t),
                    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device, pixels_, &needs);
  VkPhysicalDeviceMemoryProperties types{};
  vkGetPhysicalDeviceMemoryProperties(adapter, &types);
  constexpr VkMemoryPropertyFlags kReadable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  std::uint32_t type = 0;  // Vulkan promises that there is one.
  while ((needs.memoryTypeBits >> type & 1U) == 0 || (types.memoryTypes[type].propertyFlags & kReadable) != kReadable) {
    ++type;
  }
  VkDeviceMemory memory =
      create(vkAllocateMemory, vkFreeMemory,
             {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type});
  must(vkBindBufferMemory(device, pixels_, memory, 0));
  must(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped_));
}

void Application::create_pipeline() {
  const std::array<VkDescriptorSetLayoutBinding, 2> bindings{
      {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT},
       {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT}}};
  set_layout_ = create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                       {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                        .bindingCount = bindings.size(),
                        .pBindings = bindings.data()});
  layout_ = create(
      vkCreatePipelineLayout, vkDestroyPipelineLayout,
      {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout_});
  VkShaderModule shader =
      create(vkCreateShaderModule, vkDestroyShaderModule,
             {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = sizeof kShade, .pCode = kShade});
  const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                   .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                   .module = shader,
                                                   .pName = "main"},
                                         .layout = layout_};
  must(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline_));
  cleanup_.steps.emplace_back([this] { vkDestroyPipeline(device, pipeline_, nullptr); });
}

VkDescriptorSet Application::describe(const VkDescriptorBufferInfo& heights) {
  const std::array<VkDescriptorBufferInfo, 2> buffers{{heights, {pixels_, 0, VK_WHOLE_SIZE}}};
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, buffers.size()};
  const VkDescriptorSetAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = create(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                               {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                .maxSets = 1,
                                .poolSizeCount = 1,
                                .pPoolSizes = &size}),
      .descriptorSetCount = 1,
      .pSetLayouts = &set_layout_};
  VkDescriptorSet set = VK_NULL_HANDLE;
  must(vkAllocateDescriptorSets(device, &info, &set));
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .descriptorCount = buffers.size(),
                                   .descriptorType = size.type,
                                   .pBufferInfo = buffers.data()};
  vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
  return set;
}

std::span<const std::uint32_t> Application::shade(const VkDescriptorBufferInfo& heights) {
  VkDescriptorSet set = describe(heights);
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = create(vkCreateCommandPool, vkDestroyCommandPool,
                            {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = queue_family}),
      .commandBufferCount = 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  must(vkAllocateCommandBuffers(device, &info, &commands));

  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  const VkMemoryBarrier to_host{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  must(vkBeginCommandBuffer(commands, &begin));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set, 0, nullptr);
  vkCmdDispatch(commands, pixel_count_ / kGroupSize, 1, 1);
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                       nullptr, 0, nullptr);
  must(vkEndCommandBuffer(commands));

  const VkSubmitInfo submit{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  must(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  must(vkQueueWaitIdle(queue));
  return {static_cast<const std::uint32_t*>(mapped_), pixel_count_};
}
