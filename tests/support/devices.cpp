// Opens the device under test, behind an inspector if its name asks for one.
#include "support/devices.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "ir/fail.hpp"
#include "os/os.hpp"
#include "runtime/device_access.hpp"

namespace cubelet::test {
namespace {

using runtime::Range;

constexpr int kSkipped = 77;  // cmake/DeviceTests.cmake tells CTest the same number.

std::map<std::string, Inspector::Function>& inspectors() {
  static std::map<std::string, Inspector::Function> known;
  return known;
}

class InspectedBackend final : public runtime::Backend {
 public:
  InspectedBackend(std::unique_ptr<runtime::Backend> inner, Inspector::Function inspect)
      : inner_(std::move(inner)), inspect_(inspect) {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    try {
      inspect_(traced);
    } catch (const Error& error) {
      ADD_FAILURE() << "the inspector refused kernel '" << traced.name << "': " << error.what();
    }
    return inner_->compile(traced, options);
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return inner_->properties(); }
  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override { return inner_->allocate(bytes); }
  void upload(const void* source, Range target) override { inner_->upload(source, target); }
  void download(Range source, void* target) override { inner_->download(source, target); }
  void copy(Range source, Range target) override { inner_->copy(source, target); }
  void fill(Range target, std::span<const std::byte> pattern) override { inner_->fill(target, pattern); }
  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override {
    inner_->launch(program, dispatch);
  }
  void sync() override { inner_->sync(); }

 private:
  std::unique_ptr<runtime::Backend> inner_;
  Inspector::Function inspect_;
};

Device open_or_exit() {
  try {
    return open_another_device();
  } catch (const Error& error) {
    const bool unavailable = error.kind() == ErrorKind::Unavailable;
    fmt::print("{}: {}\n", unavailable ? "skipped" : "failed", error.what());
    std::exit(unavailable ? kSkipped : EXIT_FAILURE);
  }
}

}  // namespace

Inspector::Inspector(const std::string& name, Function inspect) { inspectors()[name] = inspect; }

Device open_another_device() {
  const std::string name = os::environment("CUBELET_DEVICE").value_or("cpu");
  const std::size_t plus = name.find('+');
  if (plus == std::string::npos) return Device::open(name);

  const auto found = inspectors().find(name.substr(plus + 1));
  if (found == inspectors().end()) {
    fail(ErrorKind::InvalidArgument, "this program has no inspector named '{}'", name.substr(plus + 1));
  }
  ir::Kernel empty;
  empty.name = "empty";
  found->second(empty);
  return runtime::make_device(
      std::make_unique<InspectedBackend>(runtime::open_backend(name.substr(0, plus)), found->second));
}

const Device& device() {
  static const Device opened = open_or_exit();
  return opened;
}

bool is_interpreter() { return device().properties().backend == "check"; }

}  // namespace cubelet::test
