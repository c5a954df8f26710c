// Opens the CUDA driver, and turns its failures into Errors.
#include "backends/cuda/driver.hpp"

#include <array>

#include "ir/fail.hpp"
#include "os/os.hpp"

namespace cubelet::cuda {
namespace {

Driver bind_functions(const os::Library& library) {
  Driver driver{};
  library.bind(driver.error_name, "cuGetErrorName");
  library.bind(driver.error_string, "cuGetErrorString");
  library.bind(driver.device_count, "cuDeviceGetCount");
  library.bind(driver.device, "cuDeviceGet");
  library.bind(driver.device_name, "cuDeviceGetName");
  library.bind(driver.device_attribute, "cuDeviceGetAttribute");
  library.bind(driver.device_memory, "cuDeviceTotalMem_v2");
  library.bind(driver.retain_context, "cuDevicePrimaryCtxRetain");
  library.bind(driver.release_context, "cuDevicePrimaryCtxRelease_v2");
  library.bind(driver.current_context, "cuCtxGetCurrent");
  library.bind(driver.push_context, "cuCtxPushCurrent_v2");
  library.bind(driver.pop_context, "cuCtxPopCurrent_v2");
  library.bind(driver.create_stream, "cuStreamCreate");
  library.bind(driver.destroy_stream, "cuStreamDestroy_v2");
  library.bind(driver.sync_stream, "cuStreamSynchronize");
  library.bind(driver.memory_info, "cuMemGetInfo_v2");
  library.bind(driver.allocate, "cuMemAlloc_v2");
  library.bind(driver.free, "cuMemFree_v2");
  library.bind(driver.allocate_on_stream, "cuMemAllocAsync");
  library.bind(driver.free_on_stream, "cuMemFreeAsync");
  library.bind(driver.upload, "cuMemcpyHtoDAsync_v2");
  library.bind(driver.download, "cuMemcpyDtoHAsync_v2");
  library.bind(driver.copy, "cuMemcpyDtoDAsync_v2");
  library.bind(driver.fill8, "cuMemsetD8Async");
  library.bind(driver.fill16, "cuMemsetD16Async");
  library.bind(driver.fill32, "cuMemsetD32Async");
  library.bind(driver.load_module, "cuModuleLoadData");
  library.bind(driver.unload_module, "cuModuleUnload");
  library.bind(driver.module_function, "cuModuleGetFunction");
  library.bind(driver.set_function_attribute, "cuFuncSetAttribute");
  library.bind(driver.launch, "cuLaunchKernel");
  return driver;
}

Driver open_driver() {
  const std::array<std::string, 1> names{"libcuda.so.1"};
  const auto library = os::Library::open("the CUDA driver", names, "It comes with NVIDIA's graphics driver.");
  Driver driver = bind_functions(library);
  decltype(&cuInit) initialize = nullptr;
  decltype(&cuDriverGetVersion) version = nullptr;
  library.bind(initialize, "cuInit");
  library.bind(version, "cuDriverGetVersion");
  try {
    driver.check(initialize(0), "start");
    driver.check(version(&driver.version), "tell its version");
  } catch (const Error& error) {
    fail(ErrorKind::Unavailable, "{}", error.what());
  }
  return driver;
}

ErrorKind kind_of(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return ErrorKind::OutOfMemory;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return ErrorKind::LimitExceeded;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_LAUNCH_FAILED: return ErrorKind::KernelFault;
    default: return ErrorKind::Device;
  }
}

}  // namespace

const Driver& Driver::get() {
  static const Driver driver = open_driver();
  static const std::uint32_t generation = os::fork_generation();
  if (os::fork_generation() != generation) {
    fail(ErrorKind::Unavailable, "CUDA was started before this process was made by fork(), and does not survive that.");
  }
  return driver;
}

void Driver::fail_with(CUresult result, std::string_view action) const {
  const char* name = nullptr;
  const char* text = nullptr;
  error_name(result, &name);
  error_string(result, &text);
  const ErrorKind kind = kind_of(result);
  fail(kind, "CUDA could not {}: {} ({}).{}", action, text != nullptr ? text : "an unknown error",
       name != nullptr ? name : std::to_string(result),
       kind == ErrorKind::KernelFault
           ? " A kernel has faulted, as an unchecked launch can, and CUDA refuses further work in this process."
           : "");
}

Context::Context(const Driver& driver, CUdevice device) : driver(driver), device_(device) {
  driver.check(driver.retain_context(&context_, device), "open the card");
  CUresult result = CUDA_SUCCESS;
  {
    const Use use(*this);
    result = driver.create_stream(&stream_, CU_STREAM_NON_BLOCKING);
  }
  if (result != CUDA_SUCCESS) driver.release_context(device);
  driver.check(result, "make a stream");
}

// At exit the driver may have shut down already. Its calls then fail, and there is nothing left to release.
Context::~Context() {
  {
    const Use use(*this);
    driver.sync_stream(stream_);
    driver.destroy_stream(stream_);
  }
  driver.release_context(device_);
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
