// The choice of whether generated code says where it came from.
#pragma once

#include <cstdint>

namespace cubelet::codegen {

/// Whether the compiler is told the user's file and line for each statement, so that profilers show them.
enum class SourceLines : std::uint8_t { No, Yes };

}  // namespace cubelet::codegen
