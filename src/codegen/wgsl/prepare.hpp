// Runs the passes that leave a kernel with only what WGSL can say.
#pragma once

#include "codegen/wgsl/features.hpp"
#include "passes/pipeline.hpp"

namespace cubelet::wgsl {

ir::Kernel prepare(const ir::Kernel& traced, const DeviceProperties& properties, const Features& features,
                   const passes::Options& options = {});

}  // namespace cubelet::wgsl
