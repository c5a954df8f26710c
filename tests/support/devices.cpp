// Opens the device under test, behind an inspector if its name asks for one.
#include "support/devices.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "ir/fail.hpp"
#include "os/os.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"

namespace cubelet::test {
namespace {

constexpr int kSkipped = 77;  // cmake/DeviceTests.cmake tells CTest the same number.

std::map<std::string, Inspector::Function>& inspectors() {
  static std::map<std::string, Inspector::Function> known;
  return known;
}

class InspectedBackend final : public ForwardingBackend {
 public:
  InspectedBackend(std::unique_ptr<runtime::Backend> inner, Inspector::Function inspect)
      : ForwardingBackend(std::move(inner)), inspect_(inspect) {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    try {
      inspect_(traced);
    } catch (const Error& error) {
      ADD_FAILURE() << "the inspector refused kernel '" << traced.name << "': " << error.what();
    }
    return inner().compile(traced, options);
  }

 private:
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
