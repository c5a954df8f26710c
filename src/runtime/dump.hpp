// Writes a kernel's IR and generated source to the folder that CUBELET_DUMP_DIR names.
#pragma once

#include "ir/kernel.hpp"
#include "runtime/backend.hpp"

namespace cubelet::runtime {

/// If there is a `folder`, writes `traced` and has `options` write what compiling makes of it. The files are named
/// `<kernel>.<back end>.<hash>.<extension>`. Throws if one cannot be written.
void add_dumps(const std::optional<std::string>& folder, const ir::Kernel& traced, std::string_view backend,
               CompileOptions& options);

}  // namespace cubelet::runtime
