// Hands WGSL to the compiler, with explicit layouts.
#include "backends/webgpu/pipeline.hpp"

#include <algorithm>
#include <array>

#include "ir/fail.hpp"

namespace cubelet::webgpu {
namespace {

Owned<WGPUBindGroupLayout> create_layout(const Context& context, const std::vector<WGPUBufferBindingLayout>& buffers) {
  std::vector<WGPUBindGroupLayoutEntry> entries;
  entries.reserve(buffers.size());
  for (const WGPUBufferBindingLayout& buffer : buffers) {
    const auto binding = static_cast<std::uint32_t>(entries.size());
    entries.push_back({.binding = binding, .visibility = WGPUShaderStage_Compute, .buffer = buffer});
  }
  const WGPUBindGroupLayoutDescriptor descriptor{.entryCount = entries.size(), .entries = entries.data()};
  Owned<WGPUBindGroupLayout> layout;
  context.require(ErrorKind::LimitExceeded, fmt::format("lay out {} buffers", buffers.size()),
                  [&] { layout.reset(api().DeviceCreateBindGroupLayout(context.device(), &descriptor)); });
  return layout;
}

Owned<WGPUComputePipeline> compile(const Context& context, const wgsl::Shader& shader, WGPUPipelineLayout layout,
                                   std::string_view label) {
  const WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, view_of(shader.source)};
  const WGPUShaderModuleDescriptor module_descriptor{.nextInChain = &source.chain, .label = view_of(label)};
  const Owned<WGPUShaderModule> module(api().DeviceCreateShaderModule(context.device(), &module_descriptor));
  const WGPUComputePipelineDescriptor descriptor{
      .label = view_of(label),
      .layout = layout,
      .compute = {.module = module.get(), .entryPoint = view_of(shader.entry_point)}};
  return Owned<WGPUComputePipeline>(api().DeviceCreateComputePipeline(context.device(), &descriptor));
}

// Only a valid one has layouts to give.
bool is_valid(const Context& context, WGPUComputePipeline pipeline) {
  return !context.attempt(ErrorKind::Compilation, "check a pipeline", [&] {
    const Owned<WGPUBindGroupLayout> layout(api().ComputePipelineGetBindGroupLayout(pipeline, 0));
  });
}

}  // namespace

std::uint32_t PipelineFactory::max_argument_bytes() const {
  constexpr std::uint64_t kEveryAdapter = 16 << 10;
  return static_cast<std::uint32_t>(std::min(context_.limits().maxUniformBufferBindingSize, kEveryAdapter));
}

WGPUBindGroupLayout PipelineFactory::buffer_layout(const std::vector<bool>& writable) {
  Owned<WGPUBindGroupLayout>& layout = layouts_[writable];
  if (layout) return layout.get();
  std::vector<WGPUBufferBindingLayout> buffers(writable.size());
  for (std::size_t place = 0; place < buffers.size(); ++place) {
    buffers[place].type = writable[place] ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage;
  }
  layout = create_layout(context_, buffers);
  return layout.get();
}

Owned<WGPUPipelineLayout> PipelineFactory::pipeline_layout(const wgsl::Shader& shader, WGPUBindGroupLayout buffers,
                                                           std::string_view what) {
  if (!argument_layout_) {
    argument_layout_ = create_layout(context_, {{.type = WGPUBufferBindingType_Uniform, .hasDynamicOffset = 1}});
  }
  const std::array<WGPUBindGroupLayout, 2> groups{buffers, argument_layout()};
  const WGPUPushConstantRange range{WGPUShaderStage_Compute, 0, shader.argument_bytes};
  const WGPUPipelineLayoutExtras pushed{{.sType = static_cast<WGPUSType>(WGPUSType_PipelineLayoutExtras)}, 1, &range};
  const WGPUPipelineLayoutDescriptor descriptor{.nextInChain = shader.pushes_arguments ? &pushed.chain : nullptr,
                                                .bindGroupLayoutCount = shader.pushes_arguments ? 1U : 2U,
                                                .bindGroupLayouts = groups.data()};
  Owned<WGPUPipelineLayout> layout;
  context_.require(ErrorKind::Compilation, what,
                   [&] { layout.reset(api().DeviceCreatePipelineLayout(context_.device(), &descriptor)); });
  return layout;
}

Pipeline PipelineFactory::create(const std::string& kernel_name, wgsl::Shader shader) {
  if (shader.argument_bytes > max_argument_bytes()) {
    fail(ErrorKind::LimitExceeded, "the scalar arguments of '{}' take {} bytes, and WebGPU passes at most {}",
         kernel_name, shader.argument_bytes, max_argument_bytes());
  }
  const std::string what = fmt::format("compile '{}'", kernel_name);
  std::vector<bool> writable;
  writable.reserve(shader.bindings.size());
  for (const wgsl::Binding& binding : shader.bindings) writable.push_back(binding.writable);

  Lock lock(context_.mutex());
  context_.require_alive();
  WGPUBindGroupLayout buffers = buffer_layout(writable);
  const Owned<WGPUPipelineLayout> layout = pipeline_layout(shader, buffers, what);
  Owned<WGPUComputePipeline> handle;
  {
    const Context::Compilation unlocked(context_, lock);
    handle = compile(context_, shader, layout.get(), shader.entry_point);
  }
  if (!is_valid(context_, handle.get())) {
    // Once more, where the compiler's message cannot go astray.
    context_.require(ErrorKind::Compilation, what, [&] { handle = compile(context_, shader, layout.get(), ""); });
    context_.require_alive();
  }
  ++context_.counts().pipelines;
  shader.source = std::string();
  return {next_id_++, std::move(shader), buffers, std::move(handle)};
}

}  // namespace cubelet::webgpu
