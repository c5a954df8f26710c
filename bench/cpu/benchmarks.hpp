// The groups of rows in the CPU's table.
#pragma once

#include "backends/cpu/block.hpp"
#include "runtime/device_access.hpp"
#include "support/harness.hpp"

namespace cubelet::bench {

/// A buffer's own memory. Peers work on it too, so that both sides have the same pages and alignment.
inline std::span<float> on_host(const Device& device, const Buffer<float>& buffer) {
  return {reinterpret_cast<float*>(cpu::data_of(runtime::range_of(device, buffer))), buffer.size()};
}

/// A first launch and a tiny one. It must come first, while nothing has been compiled.
void measure_latency(Report& report, const Device& device);
/// Kernels that memory bounds, beside `memcpy`.
void measure_streaming(Report& report, const Device& device);
/// Kernels as they are written for GPUs, beside the same in OpenCL C on PoCL.
void measure_against_opencl(Report& report, const Device& device);

}  // namespace cubelet::bench
