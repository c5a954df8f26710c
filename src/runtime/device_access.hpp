// The way between a Device and its back end, for interop and for tests.
#pragma once

#include <cubelet/runtime/device.hpp>

#include "runtime/backend.hpp"

namespace cubelet::runtime {

/// A device with a fresh id over `backend`.
Device make_device(std::unique_ptr<Backend> backend, passes::Options options = {});

/// The back end that `Device::open` would open for `name`.
std::unique_ptr<Backend> open_backend(std::string_view name);

Backend& backend_of(const Device& device);

/// A buffer of `size` elements over memory that the device's back end made or wrapped.
Buffer<Any> make_buffer(const Device& device, std::unique_ptr<Allocation> allocation, DType dtype, std::size_t size);

/// The bytes behind a buffer. Throws if it belongs to another device.
Range range_of(const Device& device, const Buffer<Any>& buffer);

}  // namespace cubelet::runtime
