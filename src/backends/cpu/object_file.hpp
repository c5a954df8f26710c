// Reads what a profiler needs out of an object file that `compile_object` has made.
#pragma once

#include <string_view>
#include <vector>

#include "os/perf.hpp"

namespace cubelet::cpu {

/// The functions in its one section of code, with their lines if it has a table of them.
std::vector<os::GeneratedFunction> functions_of(std::string_view object);

}  // namespace cubelet::cpu
