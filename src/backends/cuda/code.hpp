// All that the driver needs to load and launch a kernel, and the bytes in which that is stored. It needs no card.
#pragma once

#include "backends/cuda/compiler.hpp"

namespace cubelet::cuda {

struct Code {
  std::string image;   ///< A cubin, or PTX.
  std::string symbol;  ///< It is named after the kernel that was compiled, whichever loads it.
  std::uint32_t units = 0;
  std::uint32_t dynamic_shared_bytes = 0;
  // Its parameters: first these buffers, and then these scalars.
  std::vector<std::uint32_t> bindings;
  std::vector<ir::Parameter> scalars;
};

Code code_of(const Compiled& compiled);

std::string encode(const Code& code);
/// Throws if the bytes are not of this version.
Code decode(std::string_view bytes);

}  // namespace cubelet::cuda
