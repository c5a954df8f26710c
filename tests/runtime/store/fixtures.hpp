// Devices with settings of their own, and more processes of this program.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/os.hpp"
#include "runtime/device_access.hpp"
#include "runtime/fixtures.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {

/// Another back end like that of the device under test, with no inspector.
inline std::unique_ptr<runtime::Backend> another_backend() {
  device();  // It skips the program if there is none.
  const std::string name = os::environment("CUBELET_DEVICE").value_or("cpu");
  return runtime::open_backend(name.substr(0, name.find('+')));
}

inline Device open_with(const runtime::Config& config, const passes::Options& options = {}) {
  return runtime::make_configured_device(another_backend(), config, options);
}

/// Starts the running test again in a new process, where `child_argument` gives `argument`. A fork would not do, since
/// a GPU's driver does not survive it.
inline pid_t start_child(const std::string& argument, std::vector<std::string> variables = {}) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::string program = fs::read_symlink("/proc/self/exe");
  std::string filter = std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name();
  std::string brief = "--gtest_brief=1";
  const std::array<char*, 4> arguments{program.data(), filter.data(), brief.data(), nullptr};

  variables.push_back("CUBELET_TEST_CHILD=" + argument);
  std::vector<char*> environment;
  environment.reserve(variables.size());
  for (std::string& variable : variables) environment.push_back(variable.data());
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("GTEST_")) environment.push_back(*variable);
  }
  environment.push_back(nullptr);
  pid_t child = -1;
  const int error = posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environment.data());
  if (error != 0) throw std::system_error(error, std::generic_category());
  return child;
}

inline std::optional<std::string> child_argument() { return os::environment("CUBELET_TEST_CHILD"); }

/// Waits for a child.
inline bool passes_in(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace cubelet::test
