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

// The first cause names the function and the label. Later lines may quote a user's text.
bool is_stray(std::string_view refusal) {
  constexpr std::string_view kFirstCause = "Caused by:\n  In ";
  const std::size_t start = refusal.find(kFirstCause);
  if (start == std::string_view::npos) return false;
  const std::string_view cause = refusal.substr(start + kFirstCause.size());
  return cause.starts_with("wgpuDeviceCreateShaderModule, label") ||
         cause.starts_with("wgpuDeviceCreateComputePipeline, label");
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
  // wgpu-native has the driver's name in `vendor`, and its version in `description`.
  AdapterInfo result{.name = to_string(info.device),
                     .kind = kind_of(info),
                     .graphics_api = info.backendType,
                     .vendor = info.vendorID,
                     .model = info.deviceID,
                     .driver = to_string(info.vendor) + " " + to_string(info.description)};
  api().AdapterInfoFreeMembers(info);
  return result;
}

// WebGPU tells a card's model, and not which card it is. But a driver lists each card once, so each model is taken from
// one driver: the first of those that have the most of it.
std::vector<std::size_t> distinct_adapters(std::span<const AdapterInfo> adapters) {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < adapters.size(); ++place) {
    const AdapterInfo& adapter = adapters[place];
    const auto cards_under = [&](const AdapterInfo& candidate) {
      return std::count_if(adapters.begin(), adapters.end(), [&](const AdapterInfo& other) {
        return other.vendor == adapter.vendor && other.model == adapter.model && other.driver == candidate.driver;
      });
    };
    const auto best = std::max_element(adapters.begin(), adapters.end(),
                                       [&](const auto& a, const auto& b) { return cards_under(a) < cards_under(b); });
    if (adapter.kind == DeviceKind::Software || adapter.driver == best->driver) places.push_back(place);
  }
  return places;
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
      shared_(shared_by(device_.get())) {
  WGPUNativeLimits native{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_NativeLimits)}};
  limits_.nextInChain = &native.chain;
  api().DeviceGetLimits(device_.get(), &limits_);
  limits_.nextInChain = nullptr;
  if (has(WGPUNativeFeature_PushConstants)) push_constant_bytes_ = native.maxPushConstantSize;
  if (has(WGPUFeatureName_TimestampQuery) && api().QueueGetTimestampPeriod != nullptr) {
    constexpr double kNanosecond = 1e-9;
    tick_seconds_ = api().QueueGetTimestampPeriod(queue_.get()) * kNanosecond;
  }
}

// An entry lives only while a Context holds a reference to its device, so its address cannot be another's by then.
std::shared_ptr<Context::Shared> Context::shared_by(WGPUDevice device) {
  static std::mutex guard;
  static std::map<WGPUDevice, std::weak_ptr<Shared>> entries;
  const std::lock_guard lock(guard);
  std::erase_if(entries, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Shared> shared = entries[device].lock();
  if (!shared) entries[device] = shared = std::make_shared<Shared>();
  return shared;
}

bool Context::has(std::uint32_t feature) const {
  return api().DeviceHasFeature(device(), static_cast<WGPUFeatureName>(feature)) != 0;
}

void Context::push_scopes() const {
  api().DevicePushErrorScope(device(), WGPUErrorFilter_Validation);
  api().DevicePushErrorScope(device(), WGPUErrorFilter_OutOfMemory);
}

Context::Caught Context::pop_scopes() const {
  Caught caught{.exhausted = pop_scope(device()).has_value(), .refusal = pop_scope(device())};
  caught.is_stray = caught.refusal && is_stray(*caught.refusal);
  if (caught.is_stray) caught.refusal.reset();
  return caught;
}

std::optional<Error> Context::error_of(const Caught& caught, ErrorKind kind, std::string_view what) const {
  if (!caught.exhausted && !caught.refusal) return std::nullopt;
  if (!is_alive()) return loss();  // What was made after a loss is invalid, and that is the cause to report.
  if (caught.refusal && !caught.exhausted && !blames_memory(*caught.refusal)) {
    return Error(kind, fmt::format("WebGPU failed to {}: {}", what, *caught.refusal));
  }
  return Error(ErrorKind::OutOfMemory, fmt::format("the WebGPU device has no memory left to {}", what));
}

Context::Compilation::Compilation(const Context& context, Lock& lock) : context_(context), lock_(lock) {
  if (context_.shared_->compilations++ == 0) context_.push_scopes();
  lock_.unlock();
}

Context::Compilation::~Compilation() {
  lock_.lock();
  if (--context_.shared_->compilations == 0) static_cast<void>(context_.pop_scopes());
}

// No function tells, so this asks for a buffer that every device refuses. A lost one gives that as its reason or, where
// it calls the application's callback for the loss, none at all.
bool Context::is_alive() const {
  while (!shared_->lost) {
    api().DevicePushErrorScope(device(), WGPUErrorFilter_Validation);
    const WGPUBufferDescriptor useless{.usage = WGPUBufferUsage_None};
    const Owned<WGPUBuffer> refused(api().DeviceCreateBuffer(device(), &useless));
    const std::optional<std::string> refusal = pop_scope(device());
    if (refusal && is_stray(*refusal)) continue;
    if (refusal && refusal->find("device is lost") == std::string::npos) return true;
    shared_->lost = true;
  }
  return false;
}

Error Context::loss() const {
  return {ErrorKind::Device,
          fmt::format("the WebGPU device on {} is lost: it was destroyed, or its driver failed. Open a new one.",
                      info_of(adapter()).name)};
}

Owned<WGPUBuffer> Context::create_buffer(const WGPUBufferDescriptor& descriptor) const {
  Owned<WGPUBuffer> buffer;
  require(ErrorKind::Device, fmt::format("allocate {} bytes", descriptor.size),
          [&] { buffer.reset(api().DeviceCreateBuffer(device(), &descriptor)); });
  require_alive();
  ++counts_.buffers;
  return buffer;
}

}  // namespace cubelet::webgpu
