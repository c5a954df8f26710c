// Buffers over an application's memory, for the back ends that know memory by its address.
#pragma once

#include <cubelet/runtime/device.hpp>

#include "runtime/queue.hpp"

namespace cubelet::runtime {

/// Checks the arguments, and calls `wrap` for an allocation that starts at the aligned address before them.
Buffer<Any> import_address(const Device& device, const void* address, std::size_t count, DType dtype,
                           detail::Callback<std::unique_ptr<Allocation>, std::uintptr_t> wrap);

}  // namespace cubelet::runtime
