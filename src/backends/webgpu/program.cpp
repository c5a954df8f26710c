// Chooses the variant that a launch's buffers need.
#include "backends/webgpu/program.hpp"

#include <algorithm>

#include "backends/webgpu/backend.hpp"
#include "ir/fail.hpp"

namespace cubelet::webgpu {
namespace {

wgsl::Variant variant_for(const wgsl::Shader& usual, std::span<const runtime::Range> buffers) {
  wgsl::Variant variant;
  for (const wgsl::Binding& binding : usual.bindings) {
    const runtime::Range& range = buffers[binding.buffer];
    const Allocation& allocation = Allocation::of(range);
    const std::uint64_t whole_cells = allocation.bytes() & ~std::uint64_t{binding.cell_bytes - 1};
    variant.scalar_cells |= range.offset + range.bytes > whole_cells || whole_cells == 0;
    if (!binding.writable) continue;
    for (const wgsl::Binding& other : usual.bindings) {
      variant.all_writable |= !other.writable && Allocation::of(buffers[other.buffer]).buffer() == allocation.buffer();
    }
  }
  return variant;
}

}  // namespace

Program::Program(PipelineFactory& factory, std::string name, wgsl::Shader usual, Generate generate)
    : factory_(factory),
      name_(std::move(name)),
      generate_(std::move(generate)),
      usual_(factory.create(name_, std::move(usual))) {
  for (const wgsl::Argument& argument : usual_.shader.arguments) {
    if (argument.kind == wgsl::Argument::Kind::Scalar) scalars_ = std::max(scalars_, std::size_t{argument.number} + 1);
  }
}

const Pipeline& Program::pipeline_for(const runtime::Dispatch& dispatch) const {
  // Only a launch tells how many scalars there are, so `read_code` cannot check this.
  if (dispatch.scalars.size() < scalars_) {
    fail(ErrorKind::Internal, "the code of '{}' reads {} scalars, and its launch has {}", name_, scalars_,
         dispatch.scalars.size());
  }
  const wgsl::Variant variant = variant_for(usual_.shader, dispatch.buffers);
  return variant.all_writable || variant.scalar_cells ? rare_pipeline(variant) : usual_;
}

const Pipeline& Program::rare_pipeline(wgsl::Variant variant) const {
  Rare& rare = rare_[(variant.all_writable ? 1 : 0) + (variant.scalar_cells ? 2 : 0) - 1];
  if (const Pipeline* ready = rare.ready.load(std::memory_order_acquire)) return *ready;
  const std::lock_guard lock(rare.compiling);
  if (!rare.pipeline) rare.pipeline = std::make_unique<Pipeline>(factory_.create(name_, generate_(variant)));
  rare.ready.store(rare.pipeline.get(), std::memory_order_release);
  return *rare.pipeline;
}

}  // namespace cubelet::webgpu
