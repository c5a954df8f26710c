// Collects kernels, and loops over levels.
#include "support.hpp"

#include "backends/cpu/compiler.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"

namespace cubelet::cpu {

void on_each_level(const std::function<void(const Device&)>& test) {
  for (const Machine* machine : host_machines()) {
    SCOPED_TRACE(machine->name);
    test(Device::open(std::string("cpu:").append(machine->name)));
  }
}

std::vector<ir::Kernel> trace(const DeviceProperties& properties, const std::function<void(const Device&)>& launches) {
  const Device device = runtime::make_device(std::make_unique<test::CollectingBackend>(properties));
  launches(device);
  return dynamic_cast<test::CollectingBackend&>(runtime::backend_of(device)).kernels;
}

}  // namespace cubelet::cpu
