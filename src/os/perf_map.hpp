// Tells `perf` the names of code that this process has generated.
#pragma once

#include <string_view>

namespace cubelet::os {

/// Adds the functions of an ELF object to /tmp/perf-PID.map. It has one section of code, and has been linked so that
/// `symbol` is at `address`. It is a hint, and cannot fail.
void add_to_perf_map(std::string_view object, std::string_view symbol, const void* address);

}  // namespace cubelet::os
