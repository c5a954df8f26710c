// Compiled shaders, and the layouts of their bindings.
#pragma once

#include <map>
#include <string>

#include "backends/webgpu/context.hpp"
#include "codegen/wgsl/generate.hpp"

namespace cubelet::webgpu {

struct Pipeline {
  std::uint64_t id;     // From a counter.
  wgsl::Shader shader;  // Without its source.
  WGPUBindGroupLayout layout;
  Owned<WGPUComputePipeline> handle;
};

/// Makes pipelines. Those whose buffers are alike get one layout, so that they can use each other's bind groups.
class PipelineFactory {
 public:
  explicit PipelineFactory(const Context& context) : context_(context) {}

  /// Takes the context's mutex, and lets go of it while the compiler runs.
  Pipeline create(const std::string& kernel_name, wgsl::Shader shader);

  /// The layout of group 0: storage buffers, each of them writable or not. The mutex is held for this and the next.
  WGPUBindGroupLayout buffer_layout(const std::vector<bool>& writable);
  /// The layout of group 1: the arguments, as a uniform buffer at a dynamic offset.
  [[nodiscard]] WGPUBindGroupLayout argument_layout() const { return argument_layout_.get(); }
  [[nodiscard]] std::uint32_t max_argument_bytes() const;

 private:
  [[nodiscard]] Owned<WGPUPipelineLayout> pipeline_layout(const wgsl::Shader& shader, WGPUBindGroupLayout buffers,
                                                          std::string_view what);

  const Context& context_;
  Owned<WGPUBindGroupLayout> argument_layout_;
  std::map<std::vector<bool>, Owned<WGPUBindGroupLayout>> layouts_;  // By which bindings are writable.
  std::uint64_t next_id_ = 1;
};

}  // namespace cubelet::webgpu
