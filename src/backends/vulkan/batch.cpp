// Records barriers, and hands out descriptor sets.
#include "backends/vulkan/batch.hpp"

#include <array>

namespace cubelet::vulkan {
namespace {

constexpr std::uint32_t kSetsPerPool = 256;
constexpr std::uint32_t kDescriptorsPerPool = 4 * kSetsPerPool;

constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kOurStages = kCompute | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kOurWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kOurAccesses = kOurWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

}  // namespace

Batch::Batch(const Context& context) : context_(context), timestamps_(context) {
  const DeviceApi& vk = context.vk;
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                     .queueFamilyIndex = context.handles.queue_family};
  pool_ = context.create(vk.vkCreateCommandPool, vk.vkDestroyCommandPool, pool, "create a command pool");
  fence_ = context.create(vk.vkCreateFence, vk.vkDestroyFence, {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                          "create a fence");
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = *pool_,
                                         .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                         .commandBufferCount = 1};
  check(vk.vkAllocateCommandBuffers(context.handles.device, &info, &commands_), "create a command buffer");
}

void Batch::begin() {
  const DeviceApi& vk = context_.vk;
  VkDevice device = context_.handles.device;
  check(vk.vkResetFences(device, 1, &*fence_), "reset a fence");
  check(vk.vkResetCommandPool(device, *pool_, 0), "reset a command pool");
  for (; pools_in_use_ > 0; --pools_in_use_) vk.vkResetDescriptorPool(device, *descriptor_pools_[pools_in_use_ - 1], 0);
  sets_left_ = 0;
  bound_ = VK_NULL_HANDLE;

  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vk.vkBeginCommandBuffer(commands_, &info), "begin a command buffer");
  follow_everything();
}

VkResult Batch::end() {
  barrier({kOurStages, kOurWrites}, {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                                     VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT});
  return context_.vk.vkEndCommandBuffer(commands_);
}

void Batch::barrier(Scope before, Scope after) {
  const VkMemoryBarrier memory{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = before.accesses, .dstAccessMask = after.accesses};
  context_.vk.vkCmdPipelineBarrier(commands_, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Batch::barrier(Barrier kind) {
  if (kind == Barrier::Full) return barrier({kOurStages, kOurWrites}, {kOurStages, kOurAccesses});
  barrier({kCompute, VK_ACCESS_SHADER_WRITE_BIT}, {kCompute, VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT});
}

void Batch::follow_everything() {
  barrier({VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT}, {kOurStages, kOurAccesses});
  hazards_.clear();
}

std::shared_ptr<Instant> Batch::timestamp() {
  std::shared_ptr<Instant> instant = timestamps_.write(commands_);
  follow_everything();
  return instant;
}

void Batch::next_descriptor_pool() {
  if (pools_in_use_ == descriptor_pools_.size()) {
    const std::array<VkDescriptorPoolSize, 2> sizes{
        {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kDescriptorsPerPool}, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, kSetsPerPool}}};
    const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = kSetsPerPool,
                                          .poolSizeCount = sizes.size(),
                                          .pPoolSizes = sizes.data()};
    descriptor_pools_.push_back(context_.create(context_.vk.vkCreateDescriptorPool, context_.vk.vkDestroyDescriptorPool,
                                                info, "create a descriptor pool"));
  }
  ++pools_in_use_;
  sets_left_ = kSetsPerPool;
  descriptors_left_ = kDescriptorsPerPool;
}

VkDescriptorSet Batch::descriptor_set(VkDescriptorSetLayout layout, std::uint32_t storage_buffers) {
  if (sets_left_ == 0 || descriptors_left_ < storage_buffers) next_descriptor_pool();
  --sets_left_;
  descriptors_left_ -= storage_buffers;
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = *descriptor_pools_[pools_in_use_ - 1],
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(context_.vk.vkAllocateDescriptorSets(context_.handles.device, &info, &set), "allocate a descriptor set");
  return set;
}

void Batch::hold(std::shared_ptr<const void> object, std::uint64_t bytes) {
  if (held_.empty() || held_.back() != object) held_.push_back(std::move(object));
  held_bytes_ += bytes;
}

std::vector<std::shared_ptr<const void>> Batch::release() {
  held_bytes_ = 0;
  return std::exchange(held_, {});
}

}  // namespace cubelet::vulkan
