// When a graphics driver may be called. Vulkan and WebGPU load the same ones, so they keep this together.
#pragma once

namespace cubelet::gpu {

/// Notes that a driver is now in the process.
void note_driver_loaded();

/// Throws in a child that was forked after that.
void refuse_forked_child();

/// False in such a child, and once `exit` may have run the driver's own handlers. Handles are then left alone.
bool driver_is_usable();

}  // namespace cubelet::gpu
