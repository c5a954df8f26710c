// One command buffer, and what must live until it has run. A batch is reused, so a steady run allocates nothing.
#pragma once

#include <memory>
#include <vector>

#include "backends/vulkan/context.hpp"
#include "backends/vulkan/hazards.hpp"
#include "backends/vulkan/timestamps.hpp"

namespace cubelet::vulkan {

class Batch {
 public:
  explicit Batch(const Context& context);

  /// Starts recording. The commands come after everything that was submitted to the queue before them.
  void begin();
  /// Ends recording. What the commands write is visible to whatever is submitted later, and to the host.
  [[nodiscard]] VkResult end();

  /// The command buffer, with the barrier that a command with these uses needs.
  VkCommandBuffer prepare(Stage stage, std::span<const Use> uses) {
    if (const Barrier needed = hazards_.admit(stage, uses); needed != Barrier::None) barrier(needed);
    return commands_;
  }
  void bind(VkPipeline pipeline) {
    if (bound_ == pipeline) return;
    bound_ = pipeline;
    context_.vk.vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  }
  /// Reads the device's clock after all earlier commands have ended, and before any later one starts.
  std::shared_ptr<Instant> timestamp();
  /// A set with `storage_buffers` descriptors and at most one uniform buffer, good until the batch begins again.
  VkDescriptorSet descriptor_set(VkDescriptorSetLayout layout, std::uint32_t storage_buffers);

  /// Keeps an object, which stands for `bytes` of memory, alive until `release`.
  void hold(std::shared_ptr<const void> object, std::uint64_t bytes);
  std::vector<std::shared_ptr<const void>> release();

  [[nodiscard]] Timestamps& timestamps() { return timestamps_; }
  [[nodiscard]] VkCommandPool pool() const { return *pool_; }
  [[nodiscard]] VkCommandBuffer commands() const { return commands_; }
  [[nodiscard]] const VkFence& fence() const { return *fence_; }
  [[nodiscard]] std::uint64_t held_bytes() const { return held_bytes_; }

 private:
  struct Scope {
    VkPipelineStageFlags stages;
    VkAccessFlags accesses;
  };
  void barrier(Scope before, Scope after);
  void barrier(Barrier kind);
  void follow_everything();
  void next_descriptor_pool();

  const Context& context_;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkPipeline bound_ = VK_NULL_HANDLE;
  Timestamps timestamps_;

  std::vector<Owned<VkDescriptorPool>> descriptor_pools_;
  std::size_t pools_in_use_ = 0;
  std::uint32_t sets_left_ = 0;  // In the last of those.
  std::uint32_t descriptors_left_ = 0;

  std::vector<std::shared_ptr<const void>> held_;
  std::uint64_t held_bytes_ = 0;
  Hazards hazards_;
};

}  // namespace cubelet::vulkan
