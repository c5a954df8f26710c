// Shares a context, streams and memory with an application's own CUDA code. The handles are those of both the driver's
// and the runtime's API, so this needs neither header.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <memory>

struct CUctx_st;
struct CUstream_st;

namespace cubelet::cuda {

/// The context of a `cuda` device. Unless that was adopted, it is the card's primary one, as the CUDA runtime uses.
CUctx_st* context_of(const Device& device);

/// Makes a device in the application's context, which must outlive it.
Device adopt(CUctx_st* context);

/// The CUDA stream behind `stream`, for the application to queue its own work on while `stream` lives.
CUstream_st* export_stream(const Stream& stream);

/// Makes a stream over the application's, which must outlive it. Its last handle waits for the work when it goes.
Stream import_stream(const Device& device, CUstream_st* stream);

/// The address of a buffer, for work that the application queues on the current stream while the buffer lives. That
/// stream first waits for what others do with the buffer, and they then wait for it.
void* export_buffer(const Device& device, const Buffer<Any>& buffer);

/// Makes a buffer over `count` elements of the application's memory, which are ready once the current stream's work so
/// far has run. The memory must outlive the buffer and its work; `owner`, if given, is kept until then.
Buffer<Any> import_buffer(const Device& device, void* address, std::size_t count, DType dtype,
                          std::shared_ptr<const void> owner = {});

}  // namespace cubelet::cuda
