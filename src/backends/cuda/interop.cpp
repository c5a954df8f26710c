// Checks what the application gives, and wraps it.
#include <cubelet/interop/cuda.hpp>

#include <bit>

#include "backends/cuda/backend.hpp"
#include "ir/fail.hpp"
#include "runtime/device_access.hpp"
#include "runtime/memory/address.hpp"

namespace cubelet::cuda {
namespace {

const Context& context_for(const Device& device, std::string_view function) {
  const auto* backend = dynamic_cast<const Backend*>(&runtime::backend_of(device));
  if (backend == nullptr) {
    fail(ErrorKind::InvalidArgument, "cuda::{} takes a cuda device, and this one is {}", function,
         device.properties().backend);
  }
  return backend->context();
}

/// Throws unless the card can reach all these bytes.
void require_reachable(const Context& context, CUdeviceptr address, std::uint64_t bytes) {
  const Context::Use use(context);
  const auto ask = [&](auto answer, CUpointer_attribute question) {
    if (context.driver.pointer_attribute(&answer, question, address) != CUDA_SUCCESS) {
      fail(ErrorKind::InvalidArgument, "cannot import the address {:#x}: it is not CUDA memory that card {} can reach",
           address, context.device());
    }
    return answer;
  };
  if (ask(CUdeviceptr{}, CU_POINTER_ATTRIBUTE_DEVICE_POINTER) != address) {
    fail(ErrorKind::InvalidArgument, "cannot import the address {:#x}: the card has that memory at another", address);
  }
  const CUdeviceptr end =
      ask(CUdeviceptr{}, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) + ask(std::size_t{}, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  if (bytes > end - address) {
    fail(ErrorKind::InvalidArgument, "cannot import {} bytes at {:#x}: its allocation ends after {}", bytes, address,
         end - address);
  }
}

}  // namespace

CUctx_st* context_of(const Device& device) { return context_for(device, "context_of").handle(); }

Device adopt(CUctx_st* context) {
  return runtime::make_device(std::make_unique<Backend>(std::make_unique<Context>(Driver::get(), context)));
}

CUstream_st* export_stream(const Stream& stream) {
  context_for(stream.device(), "export_stream");
  return static_cast<const Queue&>(runtime::queue_of(stream)).stream();
}

Stream import_stream(const Device& device, CUstream_st* stream) {
  const Context& context = context_for(device, "import_stream");
  if (stream == CU_STREAM_PER_THREAD) {
    fail(ErrorKind::InvalidArgument, "cannot import cudaStreamPerThread, which is another stream on each thread");
  }
  const Context::Use use(context);
  CUcontext owner = nullptr;
  context.driver.check(context.driver.stream_context(stream, &owner), "find the context of the application's stream");
  if (owner != context.handle()) {
    fail(ErrorKind::InvalidArgument, "cannot import a stream of another context than the device's. Adopt that one.");
  }
  return runtime::make_stream(device, std::make_unique<Queue>(context, stream));
}

void* export_buffer(const Device& device, const Buffer<Any>& buffer) {
  context_for(device, "export_buffer");
  return std::bit_cast<void*>(address_of(runtime::range_of(device, buffer)));
}

Buffer<Any> import_buffer(const Device& device, void* address, std::size_t count, DType dtype,
                          std::shared_ptr<const void> owner) {
  const Context& context = context_for(device, "import_buffer");
  return runtime::import_address(device, address, count, dtype, [&](std::uintptr_t start) {
    require_reachable(context, std::bit_cast<CUdeviceptr>(address), count * size_of(dtype));
    return std::make_unique<Memory>(context, Memory::Kind::Borrowed, start, std::move(owner));
  });
}

}  // namespace cubelet::cuda
