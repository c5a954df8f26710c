// A back end that only collects kernels, and the loop over levels.
#include "support.hpp"

#include "backends/cpu/compiler.hpp"
#include "runtime/device_access.hpp"

namespace cubelet::cpu {
namespace {

class Collector final : public runtime::Backend {
 public:
  Collector(DeviceProperties properties, std::vector<ir::Kernel>& kernels)
      : properties_(std::move(properties)), kernels_(&kernels) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t) override {
    return std::make_unique<runtime::Allocation>();
  }
  void upload(const void*, runtime::Range) override {}
  void download(runtime::Range, void*) override {}
  void copy(runtime::Range, runtime::Range) override {}
  void fill(runtime::Range, std::span<const std::byte>) override {}
  void launch(const runtime::Program&, const runtime::Dispatch&) override {}
  void sync() override {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions&) override {
    kernels_->push_back(traced);
    return std::make_unique<runtime::Program>();
  }

 private:
  DeviceProperties properties_;
  std::vector<ir::Kernel>* kernels_;
};

}  // namespace

void on_each_level(const std::function<void(const Device&)>& test) {
  for (const Machine* machine : host_machines()) {
    SCOPED_TRACE(machine->name);
    test(Device::open(std::string("cpu:").append(machine->name)));
  }
}

std::vector<ir::Kernel> trace(const DeviceProperties& properties, const std::function<void(const Device&)>& launches) {
  std::vector<ir::Kernel> kernels;
  launches(runtime::make_device(std::make_unique<Collector>(properties, kernels)));
  return kernels;
}

}  // namespace cubelet::cpu
