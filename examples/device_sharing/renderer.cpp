// One render pass into a texture, and a copy of it to the host.
#include "renderer.hpp"

#include <wgpu.h>

#include <array>
#include <stdexcept>

namespace {

constexpr WGPUTextureFormat kFormat = WGPUTextureFormat_RGBA8Unorm;

constexpr const char* kShader = R"(
  struct Vertex { @builtin(position) position: vec4f, @location(0) color: vec4f }
  @vertex fn place(@location(0) data: vec4f) -> Vertex {
    return Vertex(vec4f(data.xy, 0.0, 1.0), vec4f(data.zw, 1.0, 1.0));
  }
  @fragment fn shade(vertex: Vertex) -> @location(0) vec4f { return vertex.color; }
)";

template <class Handle>
Owned<Handle> own(Handle handle, void (*release)(Handle)) {
  if (handle == nullptr) throw std::runtime_error("WebGPU has no adapter or device");
  return {handle, release};
}

// wgpu-native calls back before these two return.
WGPUAdapter request_adapter(WGPUInstance instance) {
  WGPUAdapter adapter = nullptr;
  const auto keep = [](WGPURequestAdapterStatus, WGPUAdapter made, WGPUStringView, void* out, void*) {
    *static_cast<WGPUAdapter*>(out) = made;
  };
  wgpuInstanceRequestAdapter(instance, nullptr, {.callback = keep, .userdata1 = static_cast<void*>(&adapter)});
  return adapter;
}

WGPUDevice request_device(WGPUAdapter adapter) {
  WGPUDevice device = nullptr;
  const auto keep = [](WGPURequestDeviceStatus, WGPUDevice made, WGPUStringView, void* out, void*) {
    *static_cast<WGPUDevice*>(out) = made;
  };
  const WGPUDeviceDescriptor descriptor{};
  wgpuAdapterRequestDevice(adapter, &descriptor, {.callback = keep, .userdata1 = static_cast<void*>(&device)});
  return device;
}

WGPUInstance create_instance() {
  const WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                                  .backends = WGPUInstanceBackend_Primary};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  return wgpuCreateInstance(&descriptor);
}

WGPURenderPipeline create_pipeline(WGPUDevice device) {
  const WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, {kShader, WGPU_STRLEN}};
  const WGPUShaderModuleDescriptor shader{.nextInChain = &source.chain};
  const auto module = own(wgpuDeviceCreateShaderModule(device, &shader), wgpuShaderModuleRelease);
  const WGPUVertexAttribute attribute{.format = WGPUVertexFormat_Float32x4};
  const WGPUVertexBufferLayout layout{WGPUVertexStepMode_Vertex, Renderer::kVertexFloats * sizeof(float), 1,
                                      &attribute};
  const WGPUColorTargetState target{.format = kFormat, .writeMask = WGPUColorWriteMask_All};
  const WGPUFragmentState fragment{
      .module = module.get(), .entryPoint = {"shade", WGPU_STRLEN}, .targetCount = 1, .targets = &target};
  const WGPURenderPipelineDescriptor descriptor{
      .vertex = {.module = module.get(), .entryPoint = {"place", WGPU_STRLEN}, .bufferCount = 1, .buffers = &layout},
      .primitive = {.topology = WGPUPrimitiveTopology_TriangleStrip},
      .multisample = {.count = 1, .mask = ~0U},
      .fragment = &fragment};
  return wgpuDeviceCreateRenderPipeline(device, &descriptor);
}

}  // namespace

Renderer::Renderer()
    : instance(own(create_instance(), wgpuInstanceRelease)),
      adapter(own(request_adapter(instance.get()), wgpuAdapterRelease)),
      device(own(request_device(adapter.get()), wgpuDeviceRelease)),
      queue(own(wgpuDeviceGetQueue(device.get()), wgpuQueueRelease)),
      pipeline_(own(create_pipeline(device.get()), wgpuRenderPipelineRelease)) {}

std::vector<std::uint8_t> Renderer::draw(WGPUBuffer vertices, std::uint64_t offset, std::uint32_t count) const {
  const WGPUTextureDescriptor picture{.usage = WGPUTextureUsage_RenderAttachment | WGPUTextureUsage_CopySrc,
                                      .dimension = WGPUTextureDimension_2D,
                                      .size = {kSide, kSide, 1},
                                      .format = kFormat,
                                      .mipLevelCount = 1,
                                      .sampleCount = 1};
  const auto texture = own(wgpuDeviceCreateTexture(device.get(), &picture), wgpuTextureRelease);
  const auto view = own(wgpuTextureCreateView(texture.get(), nullptr), wgpuTextureViewRelease);
  const WGPUBufferDescriptor rows{.usage = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst,
                                  .size = kSide * kSide * kChannels};
  const auto readback = own(wgpuDeviceCreateBuffer(device.get(), &rows), wgpuBufferRelease);

  const auto encoder = own(wgpuDeviceCreateCommandEncoder(device.get(), nullptr), wgpuCommandEncoderRelease);
  const WGPURenderPassColorAttachment attachment{.view = view.get(),
                                                 .depthSlice = WGPU_DEPTH_SLICE_UNDEFINED,
                                                 .loadOp = WGPULoadOp_Clear,
                                                 .storeOp = WGPUStoreOp_Store,
                                                 .clearValue = {0, 0, 0, 1}};
  const WGPURenderPassDescriptor descriptor{.colorAttachmentCount = 1, .colorAttachments = &attachment};
  const auto pass = own(wgpuCommandEncoderBeginRenderPass(encoder.get(), &descriptor), wgpuRenderPassEncoderRelease);
  wgpuRenderPassEncoderSetPipeline(pass.get(), pipeline_.get());
  wgpuRenderPassEncoderSetVertexBuffer(pass.get(), 0, vertices, offset, WGPU_WHOLE_SIZE);
  wgpuRenderPassEncoderDraw(pass.get(), count, 1, 0, 0);
  wgpuRenderPassEncoderEnd(pass.get());

  const WGPUTexelCopyTextureInfo source{.texture = texture.get(), .aspect = WGPUTextureAspect_All};
  const WGPUTexelCopyBufferInfo target{{0, kSide * kChannels, kSide}, readback.get()};
  wgpuCommandEncoderCopyTextureToBuffer(encoder.get(), &source, &target, &picture.size);
  const auto commands = own(wgpuCommandEncoderFinish(encoder.get(), nullptr), wgpuCommandBufferRelease);
  wgpuQueueSubmit(queue.get(), 1, std::array{commands.get()}.data());

  wgpuBufferMapAsync(readback.get(), WGPUMapMode_Read, 0, rows.size,
                     {.callback = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {}});
  wgpuDevicePoll(device.get(), /*wait=*/1, nullptr);
  const auto* pixels = static_cast<const std::uint8_t*>(wgpuBufferGetConstMappedRange(readback.get(), 0, rows.size));
  return {pixels, pixels + rows.size};
}
