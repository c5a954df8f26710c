// The CUDA driver's functions, found at run time, and the context that calls to them need.
#pragma once

#include <cuda.h>

#include <string_view>

namespace cubelet::cuda {

struct Driver {
  /// Opens and initialises the driver the first time. Throws if there is none, or if it has no device.
  static const Driver& get();

  /// Throws unless `result` is success. `action` completes "CUDA could not ...".
  void check(CUresult result, std::string_view action) const {
    if (result != CUDA_SUCCESS) fail_with(result, action);
  }
  [[noreturn]] void fail_with(CUresult result, std::string_view action) const;

  int version = 0;  // 12040 for 12.4.

  decltype(&cuGetErrorName) error_name;
  decltype(&cuGetErrorString) error_string;
  decltype(&cuDeviceGetCount) device_count;
  decltype(&cuDeviceGet) device;
  decltype(&cuDeviceGetName) device_name;
  decltype(&cuDeviceGetAttribute) device_attribute;
  decltype(&cuDeviceTotalMem_v2) device_memory;
  decltype(&cuDevicePrimaryCtxRetain) retain_context;
  decltype(&cuDevicePrimaryCtxRelease_v2) release_context;
  decltype(&cuCtxGetCurrent) current_context;
  decltype(&cuCtxPushCurrent_v2) push_context;
  decltype(&cuCtxPopCurrent_v2) pop_context;
  decltype(&cuStreamCreate) create_stream;
  decltype(&cuStreamDestroy_v2) destroy_stream;
  decltype(&cuStreamSynchronize) sync_stream;
  decltype(&cuMemGetInfo_v2) memory_info;
  decltype(&cuMemAlloc_v2) allocate;
  decltype(&cuMemFree_v2) free;
  decltype(&cuMemAllocAsync) allocate_on_stream;
  decltype(&cuMemFreeAsync) free_on_stream;
  decltype(&cuMemcpyHtoDAsync_v2) upload;
  decltype(&cuMemcpyDtoHAsync_v2) download;
  decltype(&cuMemcpyDtoDAsync_v2) copy;
  decltype(&cuMemsetD8Async) fill8;
  decltype(&cuMemsetD16Async) fill16;
  decltype(&cuMemsetD32Async) fill32;
  decltype(&cuModuleLoadData) load_module;
  decltype(&cuModuleUnload) unload_module;
  decltype(&cuModuleGetFunction) module_function;
  decltype(&cuFuncSetAttribute) set_function_attribute;
  decltype(&cuLaunchKernel) launch;
};

/// A card's primary context, which the CUDA runtime and its libraries use too, and a stream of our own in it.
class Context {
 public:
  Context(const Driver& driver, CUdevice device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Makes the context current while it lives, and then leaves the thread as the application had it. A failure shows in
  /// the next call to the driver, so this may be used in destructors.
  class Use {
   public:
    explicit Use(const Context& context);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    const Driver& driver_;
    bool pushed_ = false;
  };

  [[nodiscard]] CUstream stream() const { return stream_; }

  const Driver& driver;

 private:
  CUdevice device_;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
};

}  // namespace cubelet::cuda
