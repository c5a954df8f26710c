// Shares a WebGPU device, and buffers on it, with an application. docs/webgpu.md says how work is ordered.
#pragma once

#include <cubelet/runtime/buffer.hpp>
#include <cubelet/runtime/device.hpp>

#include <cstdint>
#include <future>
#include <string>

// The handles, as webgpu.h declares them. It is installed under several paths, so including it is left to you.
using WGPUInstance = struct WGPUInstanceImpl*;
using WGPUAdapter = struct WGPUAdapterImpl*;
using WGPUDevice = struct WGPUDeviceImpl*;
using WGPUQueue = struct WGPUQueueImpl*;
using WGPUBuffer = struct WGPUBufferImpl*;

namespace cubelet::webgpu {

/// A device of wgpu-native, its queue, and what it was made from.
struct Setup {
  WGPUInstance instance = nullptr;
  WGPUAdapter adapter = nullptr;
  WGPUDevice device = nullptr;
  WGPUQueue queue = nullptr;
};

/// The WebGPU objects behind a Cubelet device. They are valid while it lives; add references to keep them longer.
Setup setup_of(const Device& device);

/// A new Cubelet device that works on the application's device and queue. It uses only the features and limits that
/// they were created with, holds references of its own, and destroys nothing.
Device adopt(const Setup& setup);

/// Runs `Device::open(name)` on another thread.
std::future<Device> open_async(std::string name = "webgpu");

/// Submits the device's pending work to the queue, and does not wait for it. What the application submits afterwards
/// sees its results.
void flush(const Device& device);

/// Bytes of a WGPUBuffer.
struct BufferRange {
  WGPUBuffer buffer = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

/// Where a buffer of `device` is. Keep the Cubelet buffer until the application has submitted its commands on it.
BufferRange export_buffer(const Device& device, const Buffer<Any>& buffer);

/// A buffer of `dtype` over the application's memory, which needs the usage Storage. It holds a reference of its own.
Buffer<Any> import_buffer(const Device& device, const BufferRange& range, DType dtype);

}  // namespace cubelet::webgpu
