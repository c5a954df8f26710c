// Plain calls to wgpu-native, which runs its callbacks before it returns or within a poll.
#include "application.hpp"

#include <gtest/gtest.h>

#include <cstring>

namespace cubelet::test {

using webgpu::Owned;

const Kernel<void(In<std::uint32_t>, Out<std::uint32_t>, U32)> add{
    "add", [](In<std::uint32_t> x, Out<std::uint32_t> y, U32 step) { y[absolute_pos()] = x[absolute_pos()] + step; }};

Application::Application() {
  const WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                                  .backends = WGPUInstanceBackend_Primary};
  const WGPUInstanceDescriptor instance{.nextInChain = &extras.chain};
  instance_.reset(wgpuCreateInstance(&instance));

  const auto keep_adapter = [](WGPURequestAdapterStatus, WGPUAdapter adapter, WGPUStringView, void* out, void*) {
    static_cast<Owned<WGPUAdapter>*>(out)->reset(adapter);
  };
  wgpuInstanceRequestAdapter(instance_.get(), nullptr, {.callback = keep_adapter, .userdata1 = &adapter_});
  if (!adapter_) throw std::runtime_error("WebGPU has no adapter");

  const auto complain = [](const WGPUDevice*, WGPUErrorType, WGPUStringView message, void*, void*) {
    ADD_FAILURE() << "an error reached the application: " << webgpu::to_string(message);
  };
  const WGPUDeviceDescriptor descriptor{.uncapturedErrorCallbackInfo = {.callback = complain}};
  const auto keep_device = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView, void* out, void*) {
    static_cast<Owned<WGPUDevice>*>(out)->reset(device);
  };
  wgpuAdapterRequestDevice(adapter_.get(), &descriptor, {.callback = keep_device, .userdata1 = &device_});
  queue_.reset(wgpuDeviceGetQueue(device_.get()));
}

Owned<WGPUBuffer> Application::create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const {
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
  return Owned<WGPUBuffer>(wgpuDeviceCreateBuffer(device_.get(), &descriptor));
}

std::vector<std::uint32_t> read_words(const webgpu::Setup& setup, const webgpu::BufferRange& range) {
  const WGPUBufferDescriptor descriptor{.usage = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst,
                                        .size = range.bytes};
  const Owned<WGPUBuffer> readback(wgpuDeviceCreateBuffer(setup.device, &descriptor));
  const Owned<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(setup.device, nullptr));
  wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), range.buffer, range.offset, readback.get(), 0, range.bytes);
  const Owned<WGPUCommandBuffer> commands(wgpuCommandEncoderFinish(encoder.get(), nullptr));
  WGPUCommandBuffer handle = commands.get();
  wgpuQueueSubmit(setup.queue, 1, &handle);
  wgpuBufferMapAsync(readback.get(), WGPUMapMode_Read, 0, range.bytes,
                     {.callback = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {}});
  wgpuDevicePoll(setup.device, 1, nullptr);
  std::vector<std::uint32_t> words(range.bytes / 4);
  std::memcpy(words.data(), wgpuBufferGetConstMappedRange(readback.get(), 0, range.bytes), range.bytes);
  return words;
}

}  // namespace cubelet::test
