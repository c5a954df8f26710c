// The functions of wgpu-native, found at run time, and owners for its handles.
#pragma once

#include <webgpu.h>
#include <wgpu.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "backends/gpu/driver.hpp"

namespace cubelet::webgpu {

// clang-format off
#define CUBELET_WEBGPU_HANDLES(X) \
  X(Adapter) X(BindGroup) X(BindGroupLayout) X(Buffer) X(CommandBuffer) X(CommandEncoder) X(ComputePassEncoder) \
  X(ComputePipeline) X(Device) X(Instance) X(PipelineLayout) X(QuerySet) X(Queue) X(ShaderModule)

#define CUBELET_WEBGPU_FUNCTIONS(X) \
  X(CreateInstance) X(InstanceAddRef) X(InstanceEnumerateAdapters) \
  X(AdapterAddRef) X(AdapterGetInfo) X(AdapterGetLimits) X(AdapterHasFeature) X(AdapterInfoFreeMembers) \
  X(AdapterRequestDevice) \
  X(DeviceAddRef) X(DeviceCreateBindGroup) X(DeviceCreateBindGroupLayout) X(DeviceCreateBuffer) \
  X(DeviceCreateCommandEncoder) X(DeviceCreateComputePipeline) X(DeviceCreatePipelineLayout) X(DeviceCreateQuerySet) \
  X(DeviceCreateShaderModule) X(DeviceGetLimits) X(DeviceGetQueue) X(DeviceHasFeature) X(DevicePoll) \
  X(DevicePopErrorScope) X(DevicePushErrorScope) \
  X(QueueAddRef) X(QueueOnSubmittedWorkDone) X(QueueSubmitForIndex) X(QueueWriteBuffer) \
  X(BufferAddRef) X(BufferGetConstMappedRange) X(BufferGetMappedRange) X(BufferGetSize) X(BufferGetUsage) \
  X(BufferMapAsync) X(BufferUnmap) \
  X(CommandEncoderBeginComputePass) X(CommandEncoderClearBuffer) X(CommandEncoderCopyBufferToBuffer) \
  X(CommandEncoderFinish) X(CommandEncoderResolveQuerySet) X(ComputePipelineGetBindGroupLayout) \
  X(ComputePassEncoderDispatchWorkgroups) X(ComputePassEncoderEnd) X(ComputePassEncoderSetBindGroup) \
  X(ComputePassEncoderSetPipeline) X(ComputePassEncoderSetPushConstants)
// clang-format on

/// Each member is the C function of that name after "wgpu".
struct Api {
#define CUBELET_DECLARE(name) decltype(&wgpu##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses): a name.
#define CUBELET_DECLARE_RELEASE(type) CUBELET_DECLARE(type##Release)
  CUBELET_WEBGPU_FUNCTIONS(CUBELET_DECLARE)
  CUBELET_WEBGPU_HANDLES(CUBELET_DECLARE_RELEASE)
#undef CUBELET_DECLARE_RELEASE
#undef CUBELET_DECLARE
  /// Null in a library that lacks it.
  float (*QueueGetTimestampPeriod)(WGPUQueue) = nullptr;
};

/// Opens the library on the first call, or throws an Error that says how to get it.
const Api& api();

struct Release {
#define CUBELET_RELEASE(type)                                 \
  void operator()(WGPU##type handle) const {                  \
    if (gpu::driver_is_usable()) api().type##Release(handle); \
  }
  CUBELET_WEBGPU_HANDLES(CUBELET_RELEASE)
#undef CUBELET_RELEASE
};

/// One reference to a WebGPU object, as in `Owned<WGPUBuffer>`. Recorded and queued work holds references of its own.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }

std::string to_string(WGPUStringView text);

}  // namespace cubelet::webgpu
