// An open Vulkan device and its queue, whether Cubelet created them or borrows them.
#pragma once

#include <memory>
#include <mutex>

#include "backends/vulkan/capabilities.hpp"
#include "backends/vulkan/instance.hpp"

namespace cubelet::vulkan {

struct Handles {
  VkInstance instance;
  VkPhysicalDevice adapter;
  VkDevice device;
  VkQueue queue;
  std::uint32_t queue_family;
};

/// It never changes, so any thread may read it.
struct Context {
  /// Destroys none of the handles. `keeper`, which may be null, is dropped last.
  Context(const InstanceApi& api, const Handles& borrowed, FeatureSet features, std::shared_ptr<const void> keeper);

  /// Calls one of Vulkan's vkCreate functions.
  template <class Info, class Handle>
  Owned<Handle> create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                       typename Owned<Handle>::Destroy destroy, const Info& info, std::string_view what) const {
    Handle handle = VK_NULL_HANDLE;
    check(make(handles.device, &info, nullptr, &handle), what);
    return {handles.device, handle, destroy};
  }

  std::shared_ptr<const void> owner;
  std::shared_ptr<Instance> own_instance;  // Null if it is the application's.
  Handles handles;
  InstanceApi instance_api;
  Capabilities capabilities;
  DeviceApi vk;
  std::uint32_t timestamp_bits;             // 0 if the queue has no timestamps.
  DeviceRequest request;                    // The features in use, for an application that shares the device.
  std::shared_ptr<std::mutex> queue_mutex;  // The same one for every context on this queue.
};

/// Creates a device on the adapter that the options in a device's name select.
std::shared_ptr<Context> open_context(std::span<const std::string> options);

}  // namespace cubelet::vulkan
