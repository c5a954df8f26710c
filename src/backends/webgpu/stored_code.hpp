// What the disk cache and bundles keep of a kernel: its WGSL, and how to bind and dispatch it.
#pragma once

#include "codegen/wgsl/generate.hpp"
#include "runtime/backend.hpp"

namespace cubelet::webgpu {

struct StoredCode {
  wgsl::Shader shader;
  passes::Options options;  // With which the kernel was prepared.
};

runtime::Toolchain toolchain_for(const DeviceProperties& properties, const wgsl::Features& features);

std::string write_code(const wgsl::Shader& shader, const passes::Options& options);
/// Throws if the code is of another version, or cannot be that of `traced`. The entry point gets the kernel's name.
StoredCode read_code(std::string_view code, const ir::Kernel& traced);

}  // namespace cubelet::webgpu
