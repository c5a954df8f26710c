// A kernel's pipelines: the usual one, and the rarer variants, which are compiled when a launch first needs them.
#pragma once

#include <array>
#include <atomic>
#include <functional>

#include "backends/webgpu/pipeline.hpp"
#include "runtime/queue.hpp"

namespace cubelet::webgpu {

/// It may compile, so the context's mutex is not held for any call.
class Program final : public runtime::Program {
 public:
  using Generate = std::function<wgsl::Shader(wgsl::Variant)>;

  Program(PipelineFactory& factory, std::string name, wgsl::Shader usual, Generate generate);

  [[nodiscard]] const Pipeline& pipeline_for(const runtime::Dispatch& dispatch) const;

 private:
  struct Rare {
    std::mutex compiling;
    std::atomic<const Pipeline*> ready = nullptr;
    std::unique_ptr<Pipeline> pipeline;
  };

  [[nodiscard]] const Pipeline& rare_pipeline(wgsl::Variant variant) const;

  PipelineFactory& factory_;
  const std::string name_;
  const Generate generate_;
  const Pipeline usual_;
  std::size_t scalars_ = 0;  // How many it needs of a launch.
  mutable std::array<Rare, 3> rare_;
};

}  // namespace cubelet::webgpu
