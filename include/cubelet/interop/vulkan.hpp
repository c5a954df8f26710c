// Shares a Vulkan device, and buffers on it, with an application. docs/vulkan.md says how work is ordered.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cubelet/runtime/buffer.hpp>
#include <cubelet/runtime/device.hpp>

#include <cstdint>
#include <future>
#include <memory>
#include <mutex>
#include <string>

namespace cubelet::vulkan {

/// A device of Vulkan 1.2 or later, and a queue of it that can compute.
struct Setup {
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice adapter = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  std::uint32_t queue_family = 0;
  /// What the device was created with. Cubelet uses only the features that this enables; null stands for none.
  const VkDeviceCreateInfo* create_info = nullptr;
  /// The application's loader; null stands for the system's.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  /// Whatever keeps the handles valid, if anything. An adopted device holds it for as long as it needs them.
  std::shared_ptr<const void> owner;
};

/// The Vulkan objects behind a Cubelet device. They stay valid while a copy of the result lives, and are Cubelet's to
/// destroy. `create_info` has the features that Cubelet knows the device to have.
Setup setup_of(const Device& device);

/// A new Cubelet device that works on the application's device and queue, and destroys neither.
Device adopt(const Setup& setup);

/// Runs `Device::open(name)` on another thread.
std::future<Device> open_async(std::string name = "vulkan");

/// Submits the device's pending work to the queue, and does not wait for it. What the application submits afterwards
/// sees its results.
void flush(const Device& device);

/// Keeps every Cubelet device off this one's queue. Hold it around your own calls on the queue if another thread may be
/// using Cubelet, and call nothing of Cubelet's meanwhile.
[[nodiscard]] std::unique_lock<std::mutex> lock_queue(const Device& device);

/// Bytes of a VkBuffer.
struct BufferRange {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
  VkDeviceSize bytes = 0;
  VkBufferUsageFlags usage = 0;  ///< What the VkBuffer was created with.
  /// Whatever keeps the VkBuffer valid, if anything. An import holds it until its last queued use has run.
  std::shared_ptr<const void> owner;
};

/// Submits the device's pending work, and gives where a buffer is. The result's `owner` keeps those bytes and the
/// device alive: hold it, or the buffer, until the application's commands on them have run.
BufferRange export_buffer(const Device& device, const Buffer<Any>& buffer);

/// The usage that a VkBuffer needs for `import_buffer`.
VkBufferUsageFlags import_usage(const Device& device);

/// A buffer of `dtype` over the application's memory, which Cubelet does not destroy.
Buffer<Any> import_buffer(const Device& device, const BufferRange& range, DType dtype);

}  // namespace cubelet::vulkan
