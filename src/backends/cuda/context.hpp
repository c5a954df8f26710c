// The context that calls to the driver need.
#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"

namespace cubelet::cuda {

class Context {
 public:
  /// The card's primary context, which the CUDA runtime and its libraries use too.
  Context(const Driver& driver, CUdevice device);
  /// The application's, which must outlive this.
  Context(const Driver& driver, CUcontext borrowed);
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

  [[nodiscard]] CUcontext handle() const { return context_; }
  [[nodiscard]] CUdevice device() const { return device_; }

  const Driver& driver;

 private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  bool retained_ = false;
};

/// Destroys a handle of the driver's. At exit the driver may have shut down already: its calls then fail, and there is
/// nothing left to release.
template <class Handle>
struct Destroy {
  const Context* context = nullptr;
  CUresult (*function)(Handle) = nullptr;

  void operator()(Handle handle) const {
    const Context::Use use(*context);
    function(handle);
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

}  // namespace cubelet::cuda
