// Runs a kernel's body and gives its IR.
#pragma once

#include <cubelet/ir/properties.hpp>
#include <cubelet/lang/detail/callback.hpp>
#include <cubelet/lang/element.hpp>

#include <array>
#include <string>
#include <vector>

#include "ir/kernel.hpp"
#include "lang/log.hpp"

namespace cubelet::lang {

/// What a specialisation knows of a buffer argument.
struct BufferParameter {
  DType dtype = DType::None;       // None for a struct.
  int width = 0;                   // 0 unless it is bound as vectors.
  std::uint32_t scalar_bytes = 0;  // Of a number or a struct: the unit of its length.
  std::uint32_t alignment = 1;
  bool writable = false;
  std::uint32_t same_as = 0;  // The first buffer with this very range, which is usually itself.
  std::uint32_t length = 0;   // The number of the scalar that holds it.
};

/// Everything about a launch that a trace may depend on, but for the comptime arguments.
struct Signature {
  std::string name;
  DeviceProperties properties;
  std::array<int, 3> units{1, 1, 1};
  bool flat_grid = true;    // One cube along y and z.
  bool split_grid = false;  // Run as several dispatches, each told where it starts.
  /// If not 0, the last buffer has the grid's cubes along this many axes. The launch then has a fixed number of cubes,
  /// all along x, which loop over those.
  std::uint32_t indirect_axes = 0;
  bool wide_index = false;
  bool unchecked = false;
  bool fast_math = false;
  std::vector<BufferParameter> buffers;
};

struct Trace {
  ir::Kernel kernel;
  /// If there are any, the launch must bind the device's log after its own buffers.
  std::vector<LogSite> log_sites;
};

Trace trace(const Signature& signature, detail::Callback<> body);

}  // namespace cubelet::lang
