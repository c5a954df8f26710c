// An application that owns a Vulkan device and has a compute pass of its own. Nothing here knows of Cubelet.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

class Application {
 public:
  explicit Application(std::uint32_t pixel_count);
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  /// Colours `heights`, a float for each pixel, and waits for the RGBA pixels.
  std::span<const std::uint32_t> shade(const VkDescriptorBufferInfo& heights);

  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice adapter = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  std::uint32_t queue_family = 0;

 private:
  /// Destroys what was created, in reverse order.
  struct Cleanup {
    std::vector<std::function<void()>> steps;
    ~Cleanup() {
      for (; !steps.empty(); steps.pop_back()) steps.back()();
    }
  };

  template <class Info, class Handle>
  Handle create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info);
  void create_device();
  void create_pixels();
  void create_pipeline();
  VkDescriptorSet describe(const VkDescriptorBufferInfo& heights);

  Cleanup cleanup_;
  std::uint32_t pixel_count_;
  VkBuffer pixels_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
};
