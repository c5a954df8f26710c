// Opening a device without blocking the caller.
#include <cubelet/interop/webgpu.hpp>

namespace cubelet::webgpu {

std::future<Device> open_async(std::string name) {
  return std::async(std::launch::async, [name = std::move(name)] { return Device::open(name); });
}

}  // namespace cubelet::webgpu
