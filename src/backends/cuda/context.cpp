// Retains or borrows a context, and makes it current.
#include "backends/cuda/context.hpp"

#include "ir/fail.hpp"

namespace cubelet::cuda {

Context::Context(const Driver& driver, CUdevice device) : driver(driver), device_(device), retained_(true) {
  driver.check(driver.retain_context(&context_, device), "open the card");
}

Context::Context(const Driver& driver, CUcontext borrowed) : driver(driver), context_(borrowed) {
  if (borrowed == nullptr) {
    fail(ErrorKind::InvalidArgument,
         "cannot adopt a CUDA context that is null. The CUDA runtime makes one current in cudaSetDevice.");
  }
  driver.check(driver.push_context(borrowed), "use the application's context");
  const CUresult result = driver.context_device(&device_);
  driver.pop_context(&borrowed);
  driver.check(result, "find the card of the application's context");
}

Context::~Context() {
  if (retained_) driver.release_context(device_);
}

Context::Use::Use(const Context& context) : driver_(context.driver) {
  CUcontext current = nullptr;
  driver_.current_context(&current);
  pushed_ = current != context.context_ && driver_.push_context(context.context_) == CUDA_SUCCESS;
}

Context::Use::~Use() {
  CUcontext popped = nullptr;
  if (pushed_) driver_.pop_context(&popped);
}

}  // namespace cubelet::cuda
