// When a graphics driver may be called. Vulkan and WebGPU load the same ones, so they keep this together.
#pragma once

namespace cubelet::gpu {

/// Notes that a driver is now in the process.
void note_driver_loaded();

/// Has `driver_is_usable` turn false before any exit handler that is registered by now runs.
void precede_exit_handlers();

/// Throws in a child that was forked after a driver was loaded.
void refuse_forked_child();

/// Throws once `exit` may have run the driver's own handlers. A device that closes then still tries to read its log.
void refuse_late_in_exit();

/// False in a forked child, and once `exit` may have run the driver's own handlers. Handles are then left alone.
bool driver_is_usable();

}  // namespace cubelet::gpu
