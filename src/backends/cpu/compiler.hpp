// From the text of a module to an object file. Any thread may compile.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/llvm/machine.hpp"

namespace cubelet::cpu {

using codegen::llvm::Machine;

/// What LLVM generates code for.
struct Processor {
  const Machine* machine;
  std::string name;      ///< LLVM's, such as "znver4".
  std::string features;  ///< Such as "+avx2,-avx512f".
};

/// The levels that the host can run, from the best down.
std::vector<const Machine*> host_machines();
/// The host with all that it can do.
Processor host_processor();
/// The plainest processor of a level, which need not be the host's.
Processor baseline_processor(const Machine& machine);

/// Optimises a module, and gives the bytes of an object file.
std::string compile_object(std::string_view module, const Processor& processor);
/// The same as assembly text.
std::string compile_assembly(std::string_view module, const Processor& processor);

/// LLVM's name and version.
std::string compiler_name();

}  // namespace cubelet::cpu
