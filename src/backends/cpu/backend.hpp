// The cpu device: kernels compiled by LLVM for the host's vector units, and run on all its cores.
#pragma once

#include "runtime/backend.hpp"

namespace cubelet::cpu {

/// The options are a level of vector instructions, such as "avx2", and "threads=N".
std::unique_ptr<runtime::Backend> open(std::span<const std::string> options);

}  // namespace cubelet::cpu
