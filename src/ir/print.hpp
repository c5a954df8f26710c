// The IR as text, for dumps, messages and tests, and a hash of it.
#pragma once

#include <string>

#include "ir/kernel.hpp"

namespace cubelet::ir {

/// The whole kernel, an instruction to a line. It has neither the name nor source lines, so equal code reads the same.
std::string print(const Kernel& kernel);

/// One instruction, such as "%7 = add.f32 %5, %6".
std::string print(const Kernel& kernel, Id id);

/// 32 hexadecimal digits that depend on what the kernel does, and not on its name or source lines.
std::string hash(const Kernel& kernel);

}  // namespace cubelet::ir
