// Finds a shared library without the cost of loading it.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace cubelet::os {

/// The real path of the file that `Library::open` would take for these candidates, by the loader's usual rules.
std::optional<std::string> locate_library(std::span<const std::string> candidates);

}  // namespace cubelet::os
