// Kernels that lean on each optional feature, with results that are exact and the same for any width of plane.
#pragma once

#include <cubelet/cubelet.hpp>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace cubelet::test {

/// Runs them all, and returns the bytes of each one's output by its name.
std::map<std::string, std::vector<std::byte>> run_samples(const Device& device);

}  // namespace cubelet::test
