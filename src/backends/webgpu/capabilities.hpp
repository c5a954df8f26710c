// What a WebGPU device can do: what it declares, and what only running a kernel on it shows.
#pragma once

#include "backends/webgpu/backend.hpp"

namespace cubelet::webgpu {

/// These two hope for the best where the device does not tell, until `apply` corrects them.
DeviceProperties properties_of(const Context& context);
wgsl::Features features_of(const Context& context);

struct Measurements {
  int plane_dim;
  bool fuses_fma;
  bool rounds_f16;  // To even, with infinities and subnormals.
};

Measurements measure(Backend& backend);

void apply(const Measurements& measured, PlaneWidth plane_width, const Context& context, DeviceProperties& properties,
           wgsl::Features& features);

}  // namespace cubelet::webgpu
