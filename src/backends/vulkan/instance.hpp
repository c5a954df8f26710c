// A Vulkan instance of Cubelet's own, and the adapters that it has.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backends/gpu/adapters.hpp"
#include "backends/vulkan/api.hpp"

namespace cubelet::vulkan {

enum class Validation : std::uint8_t { Off, On };

class Instance {
 public:
  /// The process's one instance without validation. It lasts until the process ends, since some drivers can be loaded
  /// only a few times.
  static std::shared_ptr<Instance> shared();

  /// With validation, the Khronos layer runs with its synchronisation checks, and its errors go to stderr.
  explicit Instance(Validation validation);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  [[nodiscard]] VkInstance handle() const { return handle_; }

  /// Throws the first error that the layer has reported since the last call.
  void throw_validation_error();

 private:
  static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                   VkDebugUtilsMessageTypeFlagsEXT type,
                                                   const VkDebugUtilsMessengerCallbackDataEXT* data, void* self);

  VkInstance handle_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  std::optional<std::string> error_;
};

struct Adapters {
  std::vector<gpu::Adapter> descriptions;
  std::vector<VkPhysicalDevice> handles;
};

/// Those that have Vulkan 1.2 and a queue for compute. A GPU that has two drivers is listed once.
Adapters usable_adapters(const InstanceApi& api, VkInstance instance);

DeviceKind kind_of(VkPhysicalDeviceType type);

std::vector<VkQueueFamilyProperties> queue_families(const InstanceApi& api, VkPhysicalDevice adapter);

/// A family that computes and, if there is one, draws too, so that a renderer can share the queue.
std::optional<std::uint32_t> choose_queue_family(const InstanceApi& api, VkPhysicalDevice adapter);

}  // namespace cubelet::vulkan
