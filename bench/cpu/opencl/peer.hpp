// Just enough OpenCL to run kernels on PoCL's CPU device, in the caller's memory.
#pragma once

#include <CL/cl.h>

#include <cubelet/runtime/grid.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cubelet::bench {

class Pocl {
 public:
  /// Builds `source`, or gives nothing if PoCL is not installed.
  static std::optional<Pocl> open(const std::string& source);

  /// The platform's version and the device's name.
  [[nodiscard]] const std::string& description() const { return description_; }

  /// A function that runs `kernel(input, output, numbers...)` on `grid`, and waits for it.
  [[nodiscard]] std::function<void()> bind(const char* kernel, const Grid& grid, std::span<float> input,
                                           std::span<float> output, const std::vector<cl_uint>& numbers) const;

 private:
  std::string description_;
  std::shared_ptr<_cl_context> context_;
  std::shared_ptr<_cl_command_queue> queue_;
  std::shared_ptr<_cl_program> program_;
};

}  // namespace cubelet::bench
