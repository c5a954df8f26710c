// The pool asks for large blocks and seldom gives one back, so these are the driver's plain, waiting calls.
#include "backends/cuda/memory.hpp"

#include <bit>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::cuda {

Memory::~Memory() {
  if (kind_ == Kind::Borrowed && !owner_) return;
  const Driver& driver = context_.driver;
  const Context::Use use(context_);
  driver.sync_context();
  if (kind_ == Kind::Device) driver.free(address_);
  if (kind_ == Kind::Pinned) driver.free_host(host_address());
}

std::byte* Memory::host_address() const {
  return kind_ == Kind::Pinned ? std::bit_cast<std::byte*>(address_) : nullptr;
}

std::unique_ptr<Memory> device_memory(const Context& context, std::uint64_t bytes) {
  const Driver& driver = context.driver;
  const Context::Use use(context);
  CUdeviceptr address = 0;
  const CUresult result = driver.allocate(&address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    std::size_t free = 0;
    std::size_t total = 0;
    driver.memory_info(&free, &total);
    fail(ErrorKind::OutOfMemory, "CUDA cannot allocate {} bytes: {} of the card's {} are free", bytes, free, total);
  }
  driver.check(result, "allocate memory");
  return std::make_unique<Memory>(context, Memory::Kind::Device, address);
}

std::unique_ptr<Memory> pinned_memory(const Context& context, std::uint64_t bytes) {
  const Context::Use use(context);
  void* address = nullptr;
  const CUresult result = bytes > os::memory_bytes()
                              ? CUDA_ERROR_OUT_OF_MEMORY
                              : context.driver.allocate_host(&address, bytes, CU_MEMHOSTALLOC_PORTABLE);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    fail(ErrorKind::OutOfMemory, "CUDA cannot pin {} bytes: the host has {} in all", bytes, os::memory_bytes());
  }
  context.driver.check(result, "allocate pinned memory");
  return std::make_unique<Memory>(context, Memory::Kind::Pinned, std::bit_cast<CUdeviceptr>(address));
}

}  // namespace cubelet::cuda
