// Wraps some of the device's functions.
#include "backends/vulkan/spy.hpp"

#include <gtest/gtest.h>

#include <cubelet/runtime/settings.hpp>

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>

namespace cubelet::test {
namespace {

struct Record {
  int calls = 0;
  int failures = 0;
  VkResult result = VK_SUCCESS;
};

std::mutex mutex;
std::map<std::string, Record> records;
Disguise disguise;
PFN_vkGetInstanceProcAddr real_loader = nullptr;
PFN_vkGetDeviceProcAddr real_device_loader = nullptr;

template <class Function>
struct Wrapper;

// No two of the wrapped functions have the same signature.
template <class Result, class... Parameters>
struct Wrapper<Result (*)(Parameters...)> {
  static inline Result (*real)(Parameters...) = nullptr;
  static inline const char* name = nullptr;

  static Result call(Parameters... arguments) {
    {
      const std::lock_guard lock(mutex);
      Record& record = records[name];
      ++record.calls;
      if (record.failures > 0) {
        --record.failures;
        return static_cast<Result>(record.result);
      }
    }
    return real(arguments...);
  }
};

template <class Function>
void wrap(PFN_vkVoidFunction& found, std::string_view wanted, const char* name) {
  if (wanted != name) return;
  Wrapper<Function>::real = reinterpret_cast<Function>(found);
  Wrapper<Function>::name = name;
  found = reinterpret_cast<PFN_vkVoidFunction>(&Wrapper<Function>::call);
}

// The queries of the adapter, and two calls whose data a test reads or forges.
PFN_vkGetPhysicalDeviceProperties2 real_properties = nullptr;
PFN_vkGetPhysicalDeviceQueueFamilyProperties real_families = nullptr;
PFN_vkGetQueryPoolResults real_results = nullptr;
PFN_vkCreatePipelineCache real_create_cache = nullptr;

void get_properties(VkPhysicalDevice adapter, VkPhysicalDeviceProperties2* properties) {
  real_properties(adapter, properties);
  if (disguise.properties) disguise.properties(properties->properties);
}

void get_families(VkPhysicalDevice adapter, std::uint32_t* count, VkQueueFamilyProperties* families) {
  real_families(adapter, count, families);
  if (families == nullptr || !disguise.timestamp_bits) return;
  for (VkQueueFamilyProperties& family : std::span(families, *count))
    family.timestampValidBits = *disguise.timestamp_bits;
}

VkResult get_results(VkDevice device, VkQueryPool pool, std::uint32_t first, std::uint32_t count, std::size_t bytes,
                     void* data, VkDeviceSize stride, VkQueryResultFlags flags) {
  const VkResult result = real_results(device, pool, first, count, bytes, data, stride, flags);
  if (disguise.next_timestamp)
    std::generate_n(static_cast<std::uint64_t*>(data), count, std::ref(disguise.next_timestamp));
  return result;
}

VkResult create_cache(VkDevice device, const VkPipelineCacheCreateInfo* info, const VkAllocationCallbacks* allocator,
                      VkPipelineCache* cache) {
  const std::lock_guard lock(mutex);
  records["vkCreatePipelineCache with data"].calls += info->initialDataSize != 0 ? 1 : 0;
  return real_create_cache(device, info, allocator, cache);
}

template <class Function>
void replace(PFN_vkVoidFunction& found, std::string_view wanted, const char* name, Function& real, Function ours) {
  if (wanted == name)
    real = reinterpret_cast<Function>(std::exchange(found, reinterpret_cast<PFN_vkVoidFunction>(ours)));
}

PFN_vkVoidFunction find_in_device(VkDevice device, const char* name) {
  PFN_vkVoidFunction found = real_device_loader(device, name);
  wrap<PFN_vkAllocateMemory>(found, name, "vkAllocateMemory");
  wrap<PFN_vkCmdCopyBuffer>(found, name, "vkCmdCopyBuffer");
  wrap<PFN_vkCmdPipelineBarrier>(found, name, "vkCmdPipelineBarrier");
  wrap<PFN_vkCmdPushConstants>(found, name, "vkCmdPushConstants");
  wrap<PFN_vkCreateComputePipelines>(found, name, "vkCreateComputePipelines");
  wrap<PFN_vkCreateQueryPool>(found, name, "vkCreateQueryPool");
  wrap<PFN_vkDestroyDevice>(found, name, "vkDestroyDevice");
  wrap<PFN_vkDestroyPipeline>(found, name, "vkDestroyPipeline");
  wrap<PFN_vkFreeMemory>(found, name, "vkFreeMemory");
  wrap<PFN_vkGetBufferDeviceAddress>(found, name, "vkGetBufferDeviceAddress");
  wrap<PFN_vkGetFenceStatus>(found, name, "vkGetFenceStatus");
  wrap<PFN_vkQueueSubmit>(found, name, "vkQueueSubmit");
  wrap<PFN_vkWaitForFences>(found, name, "vkWaitForFences");
  replace(found, name, "vkCreatePipelineCache", real_create_cache, create_cache);
  replace(found, name, "vkGetQueryPoolResults", real_results, get_results);
  return found;
}

PFN_vkVoidFunction find_in_instance(VkInstance instance, const char* name) {
  PFN_vkVoidFunction found = real_loader(instance, name);
  replace(found, name, "vkGetDeviceProcAddr", real_device_loader, find_in_device);
  replace(found, name, "vkGetPhysicalDeviceProperties2", real_properties, get_properties);
  replace(found, name, "vkGetPhysicalDeviceQueueFamilyProperties", real_families, get_families);
  return found;
}

Device adopt_with_wrappers(const Device& owner, Disguise wanted) {
  disguise = std::move(wanted);
  records.clear();
  vulkan::Setup setup = vulkan::setup_of(owner);
  real_loader = std::exchange(setup.get_instance_proc_addr, find_in_instance);
  return vulkan::adopt(setup);
}

bool has_validation_layer() {
  try {
    Device::open("vulkan:validate");
    return true;
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("not installed") == std::string_view::npos) throw;
    std::puts("Vulkan's validation layer is not installed, so these tests run without it.");
    return false;
  }
}

}  // namespace

const Kernel<void(In<std::uint32_t>, Out<std::uint32_t>, U32)> kAdd{
    "add",
    [](In<std::uint32_t> x, Out<std::uint32_t> y, U32 addend) { y[absolute_pos()] = x[absolute_pos()] + addend; }};

Device open_validated(const std::string& options) {
  configure({.cache = false});  // The tests count compilations, and make them fail.
  static const std::string kPrefix = has_validation_layer() ? "vulkan:validate," : "vulkan:0,";
  return Device::open(kPrefix + options);
}

Spy::Spy(const std::string& options, Disguise changes)
    : owner_(open_validated(options)), device_(adopt_with_wrappers(owner_, std::move(changes))) {}

Spy::~Spy() { EXPECT_NO_THROW(owner_.sync()); }

int Spy::calls(const std::string& function) {
  const std::lock_guard lock(mutex);
  return records[function].calls;
}

void Spy::reset() const {
  device_.sync();
  const std::lock_guard lock(mutex);
  records.clear();
}

void Spy::fail(const std::string& function, VkResult result, int times) {
  const std::lock_guard lock(mutex);
  records[function].result = result;
  records[function].failures = times;
}

}  // namespace cubelet::test
