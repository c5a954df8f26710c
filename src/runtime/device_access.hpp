// The way between a Device and its back end, for interop and for tests.
#pragma once

#include <cubelet/runtime/device.hpp>

#include "runtime/backend.hpp"
#include "runtime/config.hpp"

namespace cubelet::runtime {

/// A device with a fresh id over `backend`.
Device make_device(std::unique_ptr<Backend> backend, passes::Options options = {});
/// The same with these settings, and not those in force.
Device make_configured_device(std::unique_ptr<Backend> backend, Config config, passes::Options options = {});

/// The back end that `Device::open` would open for `name`.
std::unique_ptr<Backend> open_backend(std::string_view name);

Backend& backend_of(const Device& device);

/// A buffer of `size` elements over memory that the device's back end made or wrapped.
Buffer<Any> make_buffer(const Device& device, std::unique_ptr<Allocation> allocation, DType dtype, std::size_t size);

/// The bytes behind a buffer, for the application to use on the current stream. Throws if it belongs to another device.
Range range_of(const Device& device, const Buffer<Any>& buffer);

/// A stream over the application's queue, on a back end that has more than one.
Stream make_stream(const Device& device, std::unique_ptr<CommandQueue> queue);

CommandQueue& queue_of(const Stream& stream);

}  // namespace cubelet::runtime
