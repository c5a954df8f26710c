// Wraps some of the device's functions.
#include "backends/vulkan/spy.hpp"

#include <gtest/gtest.h>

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

PFN_vkVoidFunction find_in_device(VkDevice device, const char* name) {
  PFN_vkVoidFunction found = real_device_loader(device, name);
  wrap<PFN_vkAllocateMemory>(found, name, "vkAllocateMemory");
  wrap<PFN_vkCmdPipelineBarrier>(found, name, "vkCmdPipelineBarrier");
  wrap<PFN_vkCmdPushConstants>(found, name, "vkCmdPushConstants");
  wrap<PFN_vkCreateComputePipelines>(found, name, "vkCreateComputePipelines");
  wrap<PFN_vkDestroyDevice>(found, name, "vkDestroyDevice");
  wrap<PFN_vkDestroyPipeline>(found, name, "vkDestroyPipeline");
  wrap<PFN_vkFreeMemory>(found, name, "vkFreeMemory");
  wrap<PFN_vkGetBufferDeviceAddress>(found, name, "vkGetBufferDeviceAddress");
  wrap<PFN_vkQueueSubmit>(found, name, "vkQueueSubmit");
  wrap<PFN_vkWaitForFences>(found, name, "vkWaitForFences");
  return found;
}

PFN_vkVoidFunction find_in_instance(VkInstance instance, const char* name) {
  const PFN_vkVoidFunction found = real_loader(instance, name);
  if (std::string_view(name) != "vkGetDeviceProcAddr") return found;
  real_device_loader = reinterpret_cast<PFN_vkGetDeviceProcAddr>(found);
  return reinterpret_cast<PFN_vkVoidFunction>(find_in_device);
}

Device adopt_with_wrappers(const Device& owner) {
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
  static const std::string kPrefix = has_validation_layer() ? "vulkan:validate," : "vulkan:0,";
  return Device::open(kPrefix + options);
}

Spy::Spy(const std::string& options) : owner_(open_validated(options)), device_(adopt_with_wrappers(owner_)) {}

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
