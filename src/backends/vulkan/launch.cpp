// Records a launch: its arguments, the barrier before it if it needs one, and the dispatch.
#include <algorithm>
#include <array>
#include <cstring>

#include "backends/vulkan/backend.hpp"
#include "ir/fail.hpp"
#include "passes/lower_narrow_types.hpp"

namespace cubelet::vulkan {
namespace {

// Kernels that emulate narrow types touch the whole word around a byte.
constexpr std::uint64_t kWordBytes = 4;
// A kernel's accesses assume that a descriptor's range starts on a multiple of this.
constexpr std::uint64_t kWidestAccess = 16;

// Vulkan has no empty range. Every access to an empty buffer is out of bounds, so any range will do for one.
VkDescriptorBufferInfo descriptor_for(const Capabilities& capabilities, const Pipeline& pipeline, const Block& block,
                                      const runtime::Range& range) {
  if (range.bytes == 0) return {block.buffer, 0, std::clamp<std::uint64_t>(block.bytes, 1, kWordBytes)};
  const VkPhysicalDeviceLimits& limits = capabilities.limits;
  const std::uint64_t begin = round_down(range.offset, std::max(limits.minStorageBufferOffsetAlignment, kWidestAccess));
  const std::uint64_t bytes = std::min(round_up(range.offset + range.bytes, kWordBytes), block.bytes) - begin;
  if (bytes > limits.maxStorageBufferRange) {
    fail(ErrorKind::LimitExceeded,
         "a buffer of the kernel '{}' has {} bytes, or {} from the aligned offset before it, and {} binds at most {}",
         pipeline.name, range.bytes, bytes, capabilities.properties.name, limits.maxStorageBufferRange);
  }
  return {block.buffer, begin, bytes};
}

}  // namespace

void Backend::gather_arguments(const Pipeline& pipeline, const runtime::Dispatch& dispatch) {
  const spirv::Interface& interface = pipeline.interface;
  block_.resize(interface.block_bytes);
  uses_.clear();
  descriptors_.clear();
  const auto put = [&](std::uint32_t offset, auto value) { std::memcpy(&block_[offset], &value, sizeof value); };

  for (const spirv::BufferSlot& slot : interface.buffers) {
    const runtime::Range& range = dispatch.buffers[slot.binding];
    const Block& block = Allocation::of(*range.allocation);
    const std::uint64_t start = range.offset & ~std::uint64_t{slot.alignment - 1};
    if (interface.by_address) {
      put(slot.offset, block.address + start);
      uses_.push_back({block.buffer, round_down(range.offset, kWordBytes),
                       round_up(range.offset + range.bytes, kWordBytes), slot.written});
    } else {
      const auto& bound = descriptors_.emplace_back(descriptor_for(context_->capabilities, pipeline, block, range));
      put(slot.offset, static_cast<std::uint32_t>(range.bytes == 0 ? 0 : start - bound.offset));
      // All that is bound counts, as it does for the validation layer.
      uses_.push_back({block.buffer, bound.offset, bound.offset + bound.range, slot.written});
    }
  }
  for (const spirv::ScalarSlot& slot : interface.scalars) {
    const std::uint64_t bits = slot.number < passes::kFirstSkewParameter
                                   ? dispatch.scalars[slot.number]
                                   : dispatch.buffers[slot.number - passes::kFirstSkewParameter].offset % kWordBytes;
    size_of(slot.type) == sizeof bits ? put(slot.offset, bits) : put(slot.offset, static_cast<std::uint32_t>(bits));
  }
}

void Backend::bind_descriptors(const Pipeline& pipeline, Batch& batch) {
  const auto storage = static_cast<std::uint32_t>(descriptors_.size());
  VkDescriptorSet set = batch.descriptor_set(*pipeline.set_layout, storage);
  std::array<VkWriteDescriptorSet, 2> writes{};
  std::uint32_t count = 0;
  // A write of several descriptors runs on through consecutive bindings.
  const auto write = [&](std::uint32_t binding, VkDescriptorType type, std::span<const VkDescriptorBufferInfo> infos) {
    writes[count++] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       .dstSet = set,
                       .dstBinding = binding,
                       .descriptorCount = static_cast<std::uint32_t>(infos.size()),
                       .descriptorType = type,
                       .pBufferInfo = infos.data()};
  };
  if (storage != 0) write(0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, descriptors_);
  VkDescriptorBufferInfo uniform{};
  if (pipeline.interface.block_is_uniform) {
    const Staged staged = staging_.take(block_.size(), batch);
    std::memcpy(staged.data(), block_.data(), block_.size());
    uniform = {staged.block->buffer, staged.offset, round_up(block_.size(), kWidestAccess)};
    write(storage, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {&uniform, 1});
  }
  const DeviceApi& vk = context_->vk;
  vk.vkUpdateDescriptorSets(context_->handles.device, count, writes.data(), 0, nullptr);
  vk.vkCmdBindDescriptorSets(batch.commands(), VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline.layout, 0, 1, &set, 0,
                             nullptr);
}

void Backend::launch(const runtime::Program& program, const runtime::Dispatch& dispatch) {
  const Pipeline& pipeline = Program::of(program);
  const DeviceApi& vk = context_->vk;
  const Queue::Lock lock(queue_);
  gather_arguments(pipeline, dispatch);
  Batch& batch = queue_.batch();
  VkCommandBuffer commands = batch.prepare(Stage::Compute, uses_);
  batch.bind(*pipeline.handle);
  if (*pipeline.set_layout != VK_NULL_HANDLE) bind_descriptors(pipeline, batch);
  if (!pipeline.interface.block_is_uniform && !block_.empty()) {
    vk.vkCmdPushConstants(commands, *pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, pipeline.interface.block_bytes,
                          block_.data());
  }
  const auto [x, y, z] = dispatch.cubes;
  vk.vkCmdDispatch(commands, static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
                   static_cast<std::uint32_t>(z));
  queue_.recorded(x * y * z * pipeline.units);
}

}  // namespace cubelet::vulkan
