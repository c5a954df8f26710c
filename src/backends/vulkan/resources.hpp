// The allocations and programs that the runtime holds. Their Vulkan objects go only when queued work is done with them.
#pragma once

#include "backends/vulkan/block.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/queue.hpp"
#include "runtime/queue.hpp"

namespace cubelet::vulkan {

class Allocation final : public runtime::Allocation {
 public:
  /// `reservation` is dropped with the allocation, and does not wait for queued work as the block does.
  Allocation(Queue& queue, std::shared_ptr<const Block> block, std::shared_ptr<const void> reservation = nullptr)
      : queue_(queue), block_(std::move(block)), reservation_(std::move(reservation)) {}
  ~Allocation() override;

  [[nodiscard]] std::byte* host_address() const override { return block_->mapped; }
  /// Every allocation over a VkBuffer starts where that does, so their offsets compare.
  [[nodiscard]] const void* identity() const override { return block_->buffer; }

  static const Block& of(const runtime::Range& range) {
    return *static_cast<const Allocation&>(*range.allocation).block_;
  }

 private:
  Queue& queue_;
  std::shared_ptr<const Block> block_;
  std::shared_ptr<const void> reservation_;
};

/// What is decided of a program's arguments before any launch, and room for them, so that a launch only copies.
struct Arguments {
  struct Copy {
    std::uint32_t from;  // Among the launch's scalars or, for a skew, its buffers.
    std::uint32_t to;    // In the block.
  };

  explicit Arguments(const spirv::Interface& interface);

  std::vector<Copy> scalars64;
  std::vector<Copy> scalars32;
  std::vector<Copy> skews;

  // Of the launch that is being recorded.
  std::vector<std::byte> block;
  std::vector<Use> uses;
  std::vector<VkDescriptorBufferInfo> descriptors;
};

class Program final : public runtime::Program {
 public:
  Program(Queue& queue, std::shared_ptr<const Pipeline> pipeline)
      : queue_(queue), pipeline_(std::move(pipeline)), arguments_(pipeline_->interface) {}
  ~Program() override;

  [[nodiscard]] const Pipeline& pipeline() const { return *pipeline_; }
  /// The queue's lock guards them.
  [[nodiscard]] Arguments& arguments() const { return arguments_; }

 private:
  Queue& queue_;
  std::shared_ptr<const Pipeline> pipeline_;
  mutable Arguments arguments_;
};

}  // namespace cubelet::vulkan
