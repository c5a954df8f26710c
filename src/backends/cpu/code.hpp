// A compiled kernel before it is linked, and the bytes in which it is stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cubelet::cpu {

struct Code {
  std::string object;
  std::string entry;  ///< Its symbol, which is named after the kernel that was compiled, whichever loads it.
  std::uint64_t scratch_bytes = 0;
  std::uint64_t grain = 1;             ///< The fewest cubes that are worth a thread.
  std::vector<std::uint32_t> outputs;  ///< As in `Generated`.
};

std::string encode(const Code& code);
/// Throws if the bytes are not of this version.
Code decode(std::string_view bytes);

}  // namespace cubelet::cpu
