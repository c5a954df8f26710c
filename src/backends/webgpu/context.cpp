// Errors are caught in scopes and never by a callback, since the callbacks of an adopted device are the application's.
#include "backends/webgpu/context.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "ir/fail.hpp"

namespace cubelet::webgpu {
namespace {

DeviceKind kind_of(const WGPUAdapterInfo& info) {
  if (info.adapterType == WGPUAdapterType_DiscreteGPU) return DeviceKind::DiscreteGpu;
  if (info.adapterType == WGPUAdapterType_IntegratedGPU) return DeviceKind::IntegratedGpu;
  // The API has no virtual kind, and wgpu-native reports those as CPUs, so the maker tells them from software.
  constexpr std::array<std::uint32_t, 3> kSoftwareVendors{0x10005, 0x1AE0, 0x1414};  // Mesa, SwiftShader and WARP.
  const bool software = std::count(kSoftwareVendors.begin(), kSoftwareVendors.end(), info.vendorID) != 0;
  return info.adapterType == WGPUAdapterType_CPU && software ? DeviceKind::Software : DeviceKind::VirtualGpu;
}

// An entry lives only while a Context holds a reference to its device, so its address cannot be another's by then.
std::shared_ptr<std::mutex> mutex_of(WGPUDevice device) {
  static std::mutex guard;
  static std::map<WGPUDevice, std::weak_ptr<std::mutex>> mutexes;
  const std::lock_guard lock(guard);
  std::erase_if(mutexes, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<std::mutex> mutex = mutexes[device].lock();
  if (!mutex) mutexes[device] = mutex = std::make_shared<std::mutex>();
  return mutex;
}

// wgpu-native calls back before it returns.
std::optional<std::string> pop_scope(WGPUDevice device) {
  std::optional<std::string> message;
  const auto note = [](WGPUPopErrorScopeStatus, WGPUErrorType type, WGPUStringView text, void* result, void*) {
    if (type != WGPUErrorType_NoError) *static_cast<std::optional<std::string>*>(result) = to_string(text);
  };
  api().DevicePopErrorScope(device,
                            {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = note, .userdata1 = &message});
  return message;
}

}  // namespace

AdapterInfo info_of(WGPUAdapter adapter) {
  WGPUAdapterInfo info{};
  api().AdapterGetInfo(adapter, &info);
  AdapterInfo result{to_string(info.device), kind_of(info), info.backendType, info.vendorID};
  api().AdapterInfoFreeMembers(info);
  return result;
}

std::string_view name_of(WGPUBackendType graphics_api) {
  switch (graphics_api) {
    case WGPUBackendType_Vulkan: return "vulkan";
    case WGPUBackendType_Metal: return "metal";
    case WGPUBackendType_D3D12: return "dx12";
    default: return "other";
  }
}

// The last line is the root cause. Earlier ones may quote a user's text.
bool blames_memory(std::string_view refusal) {
  return refusal.substr(0, refusal.find_last_not_of(".\n") + 1).ends_with("  Not enough memory left");
}

Context::Context(Owned<WGPUInstance> instance, Owned<WGPUAdapter> adapter, Owned<WGPUDevice> device,
                 Owned<WGPUQueue> queue)
    : instance_(std::move(instance)),
      adapter_(std::move(adapter)),
      device_(std::move(device)),
      queue_(std::move(queue)),
      mutex_(mutex_of(device_.get())) {
  WGPUNativeLimits native{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_NativeLimits)}};
  limits_.nextInChain = &native.chain;
  api().DeviceGetLimits(device_.get(), &limits_);
  limits_.nextInChain = nullptr;
  if (has(WGPUNativeFeature_PushConstants)) push_constant_bytes_ = native.maxPushConstantSize;
}

bool Context::has(std::uint32_t feature) const {
  return api().DeviceHasFeature(device(), static_cast<WGPUFeatureName>(feature)) != 0;
}

void Context::push_scopes() const {
  api().DevicePushErrorScope(device(), WGPUErrorFilter_Validation);
  api().DevicePushErrorScope(device(), WGPUErrorFilter_OutOfMemory);
}

std::optional<Error> Context::pop_scopes(ErrorKind kind, std::string_view what) const {
  const bool exhausted = pop_scope(device()).has_value();
  const std::optional<std::string> refusal = pop_scope(device());
  if (!exhausted && !refusal) return std::nullopt;
  require_alive();  // What was made after a loss is invalid, and that is the cause to report.
  if (exhausted || blames_memory(*refusal)) {
    return Error(ErrorKind::OutOfMemory, fmt::format("the WebGPU device has no memory left to {}", what));
  }
  return Error(kind, fmt::format("WebGPU failed to {}: {}", what, *refusal));
}

// No function tells, so this asks for a buffer that every device refuses. A lost one gives that as its reason or, where
// it calls the application's callback for the loss, none at all.
void Context::require_alive() const {
  if (!lost_) {
    api().DevicePushErrorScope(device(), WGPUErrorFilter_Validation);
    const WGPUBufferDescriptor useless{.usage = WGPUBufferUsage_None};
    const Owned<WGPUBuffer> refused(api().DeviceCreateBuffer(device(), &useless));
    const std::optional<std::string> refusal = pop_scope(device());
    lost_ = !refusal || refusal->find("device is lost") != std::string::npos;
  }
  if (lost_) {
    fail(ErrorKind::Device, "the WebGPU device on {} is lost: it was destroyed, or its driver failed. Open a new one.",
         info_of(adapter()).name);
  }
}

Owned<WGPUBuffer> Context::create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const {
  Owned<WGPUBuffer> buffer;
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
  require(ErrorKind::Device, fmt::format("allocate {} bytes", bytes),
          [&] { buffer.reset(api().DeviceCreateBuffer(device(), &descriptor)); });
  require_alive();
  return buffer;
}

}  // namespace cubelet::webgpu
