// Hands WGSL to the compiler, with explicit layouts.
#include "backends/webgpu/pipeline.hpp"

#include <algorithm>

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

Pipeline PipelineFactory::create(const std::string& kernel_name, wgsl::Shader shader) {
  if (shader.argument_bytes > max_argument_bytes()) {
    fail(ErrorKind::LimitExceeded, "the scalar arguments of '{}' take {} bytes, and WebGPU passes at most {}",
         kernel_name, shader.argument_bytes, max_argument_bytes());
  }
  context_.require_alive();
  if (!argument_layout_) {
    argument_layout_ = create_layout(context_, {{.type = WGPUBufferBindingType_Uniform, .hasDynamicOffset = 1}});
  }
  std::vector<bool> writable;
  writable.reserve(shader.bindings.size());
  for (const wgsl::Binding& binding : shader.bindings) writable.push_back(binding.writable);
  const std::array<WGPUBindGroupLayout, 2> groups{buffer_layout(writable), argument_layout()};
  const WGPUPushConstantRange range{WGPUShaderStage_Compute, 0, shader.argument_bytes};
  const WGPUPipelineLayoutExtras pushed{{.sType = static_cast<WGPUSType>(WGPUSType_PipelineLayoutExtras)}, 1, &range};
  const WGPUPipelineLayoutDescriptor layout_descriptor{.nextInChain = shader.pushes_arguments ? &pushed.chain : nullptr,
                                                       .bindGroupLayoutCount = shader.pushes_arguments ? 1U : 2U,
                                                       .bindGroupLayouts = groups.data()};
  const WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, view_of(shader.source)};
  const WGPUShaderModuleDescriptor module_descriptor{.nextInChain = &source.chain};

  Owned<WGPUComputePipeline> handle;
  context_.require(ErrorKind::Compilation, fmt::format("compile '{}'", kernel_name), [&] {
    const Owned<WGPUShaderModule> module(api().DeviceCreateShaderModule(context_.device(), &module_descriptor));
    const Owned<WGPUPipelineLayout> layout(api().DeviceCreatePipelineLayout(context_.device(), &layout_descriptor));
    const WGPUComputePipelineDescriptor descriptor{
        .label = view_of(shader.entry_point),
        .layout = layout.get(),
        .compute = {.module = module.get(), .entryPoint = view_of(shader.entry_point)}};
    handle.reset(api().DeviceCreateComputePipeline(context_.device(), &descriptor));
  });
  shader.source = std::string();
  return {next_id_++, std::move(shader), groups[0], std::move(handle)};
}

}  // namespace cubelet::webgpu
