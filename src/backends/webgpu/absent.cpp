// The back end of a build that had no WebGPU headers: everything says what is missing.
#include <cubelet/interop/webgpu.hpp>

#include "backends/webgpu/open.hpp"
#include "ir/fail.hpp"

namespace cubelet::webgpu {
namespace {

[[noreturn]] void refuse() {
  fail(ErrorKind::Unavailable,
       "Cubelet was built without wgpu.h and webgpu.h. Install wgpu-native 27 and webgpu-headers, and build it again.");
}

}  // namespace

std::unique_ptr<runtime::Backend> open(std::span<const std::string> /*options*/) { refuse(); }
Setup setup_of(const Device& /*device*/) { refuse(); }
Device adopt(const Setup& /*setup*/) { refuse(); }
void flush(const Device& /*device*/) { refuse(); }
BufferRange export_buffer(const Device& /*device*/, const Buffer<Any>& /*buffer*/) { refuse(); }
Buffer<Any> import_buffer(const Device& /*device*/, const BufferRange& /*range*/, DType /*dtype*/) { refuse(); }

}  // namespace cubelet::webgpu
