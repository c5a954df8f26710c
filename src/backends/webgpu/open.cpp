// Lists the adapters, chooses one, and asks it for all its limits and for the features that are not switched off.
#include "backends/webgpu/open.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "backends/gpu/adapters.hpp"
#include "backends/webgpu/backend.hpp"
#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::webgpu {
namespace {

using Options = std::span<const std::string>;

struct GraphicsApi {
  WGPUBackendType type;
  WGPUInstanceBackend flag;
};

// In order of preference. OpenGL is left out: it has only GPUs that these have too.
const std::array<GraphicsApi, 3> kGraphicsApis{{{WGPUBackendType_Metal, WGPUInstanceBackend_Metal},
                                                {WGPUBackendType_Vulkan, WGPUInstanceBackend_Vulkan},
                                                {WGPUBackendType_D3D12, WGPUInstanceBackend_DX12}}};

struct OptionalFeature {
  std::string_view off;  // The option that does without it.
  std::uint32_t feature;
};

constexpr auto kFeatures = std::to_array<OptionalFeature>({
    {"no-f16", WGPUFeatureName_ShaderF16},
    {"no-f64", WGPUNativeFeature_ShaderF64},
    {"no-int64", WGPUNativeFeature_ShaderInt64},
    {"no-subgroups", WGPUNativeFeature_Subgroup},
    {"no-subgroup-barrier", WGPUNativeFeature_SubgroupBarrier},
    {"no-push-constants", WGPUNativeFeature_PushConstants},
    {"no-timestamps", WGPUFeatureName_TimestampQuery},
});

constexpr std::string_view kNoFixedPlanes = "no-fixed-planes";

std::vector<std::string_view> switches() {
  std::vector<std::string_view> words{kNoFixedPlanes};
  for (const OptionalFeature& feature : kFeatures) words.push_back(feature.off);
  for (const GraphicsApi& graphics : kGraphicsApis) words.push_back(name_of(graphics.type));
  return words;
}

Owned<WGPUInstance> create_instance(Options options) {
  WGPUInstanceBackend named = 0;
  WGPUInstanceBackend all = 0;
  for (const GraphicsApi& graphics : kGraphicsApis) {
    all |= graphics.flag;
    if (gpu::has_option(options, name_of(graphics.type))) named |= graphics.flag;
  }
  const WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                                  .backends = named != 0 ? named : all};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  Owned<WGPUInstance> instance(api().CreateInstance(&descriptor));
  if (!instance) fail(ErrorKind::Unavailable, "wgpu-native could not create an instance");
  return instance;
}

struct Adapters {
  std::vector<Owned<WGPUAdapter>> handles;
  std::vector<gpu::Adapter> descriptions;
};

Adapters adapters_of(WGPUInstance instance, WGPUInstanceBackend graphics_api) {
  const WGPUInstanceEnumerateAdapterOptions options{.backends = graphics_api};
  std::vector<WGPUAdapter> handles(api().InstanceEnumerateAdapters(instance, &options, nullptr));
  if (!handles.empty()) api().InstanceEnumerateAdapters(instance, &options, handles.data());
  std::vector<Owned<WGPUAdapter>> owned(handles.begin(), handles.end());
  std::vector<AdapterInfo> infos(handles.size());
  std::transform(handles.begin(), handles.end(), infos.begin(), info_of);
  Adapters adapters;
  for (const std::size_t place : distinct_adapters(infos)) {
    adapters.handles.push_back(std::move(owned[place]));
    adapters.descriptions.push_back({infos[place].name, infos[place].kind});
  }
  return adapters;
}

// Those of one graphics API, so that no GPU is there twice: the first that has a real GPU, or else any adapter.
Adapters list_adapters(WGPUInstance instance) {
  Adapters fallback;
  for (const GraphicsApi& graphics : kGraphicsApis) {
    Adapters adapters = adapters_of(instance, graphics.flag);
    for (const gpu::Adapter& adapter : adapters.descriptions) {
      if (adapter.kind != DeviceKind::Software) return adapters;
    }
    if (fallback.handles.empty()) fallback = std::move(adapters);
  }
  return fallback;
}

// The options that mean what "DiscreteGpu(1)" and its like mean to CubeCL, or none if the value is malformed.
std::vector<std::string> parse_cubecl(std::string value) {
  std::erase(value, ' ');
  for (char& letter : value) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (value == "cpu") return {"software"};
  for (const std::string kind : {"discrete", "integrated", "virtual"}) {
    const std::string prefix = kind + "gpu(";
    if (!value.starts_with(prefix) || !value.ends_with(')')) continue;
    const std::string number = value.substr(prefix.size(), value.size() - prefix.size() - 1);
    if (!number.empty() && number.find_first_not_of("0123456789") == std::string::npos) return {kind, number};
  }
  return {};
}

std::size_t choose(std::span<const gpu::Adapter> adapters, Options options) {
  const std::size_t named = gpu::choose_adapter("webgpu", adapters, options, switches());
  if (gpu::names_adapter(options)) return named;
  for (const char* variable : {"CUBECL_WGPU_DEFAULT_DEVICE", "CUBECL_WGPU_DEVICE"}) {
    const auto value = os::environment(variable);
    if (!value) continue;
    const std::vector<std::string> parsed = parse_cubecl(*value);
    if (parsed.empty()) {
      fail(ErrorKind::InvalidArgument, "{} is '{}', and not DiscreteGpu(N), IntegratedGpu(N), VirtualGpu(N) or Cpu. {}",
           variable, *value, gpu::list_adapters("webgpu", adapters));
    }
    try {
      return gpu::choose_adapter("webgpu", adapters, parsed, {});
    } catch (const Error& error) {
      fail(error.kind(), "{} is '{}', but {}", variable, *value, error.what());
    }
  }
  return named;
}

Owned<WGPUDevice> request_device(WGPUAdapter adapter, Options options) {
  std::vector<WGPUFeatureName> features;
  for (const auto& [off, number] : kFeatures) {
    const auto feature = static_cast<WGPUFeatureName>(number);
    if (!gpu::has_option(options, off) && api().AdapterHasFeature(adapter, feature) != 0) features.push_back(feature);
  }
  WGPUNativeLimits native{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_NativeLimits)}};
  WGPULimits limits{.nextInChain = &native.chain};
  api().AdapterGetLimits(adapter, &limits);

  // Cubelet's own calls are all in error scopes. Without a callback, the application's would end the process.
  const auto report = [](const WGPUDevice*, WGPUErrorType, WGPUStringView message, void*, void*) {
    std::fputs(fmt::format("cubelet: a WebGPU error outside any error scope: {}\n", to_string(message)).c_str(),
               stderr);
  };
  const WGPUDeviceDescriptor descriptor{.requiredFeatureCount = features.size(),
                                        .requiredFeatures = features.data(),
                                        .requiredLimits = &limits,
                                        .uncapturedErrorCallbackInfo = {.callback = report}};
  Owned<WGPUDevice> device;
  std::string refusal;
  const auto note = [](WGPURequestDeviceStatus, WGPUDevice made, WGPUStringView message, void* result, void* text) {
    static_cast<Owned<WGPUDevice>*>(result)->reset(made);
    *static_cast<std::string*>(text) = to_string(message);
  };
  // wgpu-native calls back before it returns.
  api().AdapterRequestDevice(
      adapter, &descriptor,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = note, .userdata1 = &device, .userdata2 = &refusal});
  if (!device) fail(ErrorKind::Unavailable, "{} gave no WebGPU device: {}", info_of(adapter).name, refusal);
  return device;
}

}  // namespace

std::unique_ptr<runtime::Backend> open(Options options) {
  gpu::refuse_forked_child();
  Owned<WGPUInstance> instance = create_instance(options);
  Adapters adapters = list_adapters(instance.get());
  Owned<WGPUAdapter> adapter = std::move(adapters.handles[choose(adapters.descriptions, options)]);
  Owned<WGPUDevice> device = request_device(adapter.get(), options);
  Owned<WGPUQueue> queue(api().DeviceGetQueue(device.get()));
  return std::make_unique<Backend>(
      Context(std::move(instance), std::move(adapter), std::move(device), std::move(queue)),
      gpu::has_option(options, kNoFixedPlanes) ? PlaneWidth::Any : PlaneWidth::Measured);
}

}  // namespace cubelet::webgpu
