// The one exception that Cubelet throws, and the source locations that its messages carry.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace cubelet {

/// What went wrong, for programs that handle some failures and not others.
enum class ErrorKind : std::uint8_t {
  InvalidArgument,  ///< A value given to the runtime is wrong: a name, a size, a buffer of another device.
  InvalidKernel,    ///< A kernel breaks a rule of the language.
  LimitExceeded,    ///< A request is past a limit of the device or of Cubelet.
  Unsupported,      ///< A kernel uses a capability that the device lacks.
  Unavailable,      ///< A device, driver or compiler is missing.
  OutOfMemory,      ///< The device has no memory left.
  Compilation,      ///< A back end's compiler refused a kernel.
  KernelFault,      ///< A kernel failed while it ran, as when an assertion does not hold.
  Device,           ///< The driver failed, or the device was lost.
  Internal,         ///< A bug in Cubelet.
};

/// Every failure in Cubelet.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  /// The class of the failure; `what()` has the details.
  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

/// A line of C++ source. Functions of the language take one as a defaulted last argument, which a helper of your own
/// can forward so that errors name its caller.
struct Location {
  const char* file = "";
  std::uint32_t line = 0;

  /// The line that calls this function or, as a default argument, the function that has it.
  static constexpr Location here(const char* file = __builtin_FILE(), std::uint32_t line = __builtin_LINE()) {
    return {file, line};
  }
};

}  // namespace cubelet
