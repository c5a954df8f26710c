// What a device can do, from its adapter's limits and its enabled features, for each of those who ask.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <optional>

#include "backends/vulkan/features.hpp"
#include "codegen/spirv/features.hpp"

namespace cubelet::vulkan {

struct Capabilities {
  DeviceProperties properties;  // For users.
  spirv::Features shaders;      // For the generator.

  // For the back end.
  VkPhysicalDeviceLimits limits{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::uint64_t max_allocation_bytes = 0;
  bool can_require_plane_dim = false;
  std::uint32_t driver_version = 0;
  VkPipelineCacheHeaderVersionOne cache_header{};  // What this driver's pipeline caches start with.
};

/// Throws if the adapter lacks Vulkan 1.2.
Capabilities capabilities_of(const InstanceApi& api, VkPhysicalDevice adapter, FeatureSet features);

/// The memory type with all of `flags` that is first among `allowed`, a bit for each type.
std::optional<std::uint32_t> find_memory_type(const VkPhysicalDeviceMemoryProperties& memory, std::uint32_t allowed,
                                              VkMemoryPropertyFlags flags);

}  // namespace cubelet::vulkan
