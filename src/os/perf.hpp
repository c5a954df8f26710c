// Tells `perf` of code that this process has generated.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cubelet::os {

/// A function within a section of code, from whose start the offsets count.
struct GeneratedFunction {
  /// The code from here up to the next comes from this line.
  struct Line {
    std::uint64_t offset;
    std::string file;
    std::uint32_t number;
  };

  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::vector<Line> lines;
};

/// Adds its name to /tmp/perf-PID.map, and its code and lines to a jitdump file. It is a hint, and cannot fail.
void tell_perf(const char* section, const GeneratedFunction& function);

}  // namespace cubelet::os
