// Gathers commands into batches, submits them, and waits. wgpu puts a barrier wherever a buffer's use needs one.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "backends/webgpu/bind_groups.hpp"
#include "backends/webgpu/pipeline.hpp"

namespace cubelet::webgpu {

struct Counts {
  std::uint64_t dispatches = 0;
  std::uint64_t submissions = 0;
  std::uint64_t waits = 0;
};

/// The context's mutex is held for every call.
class Recorder {
 public:
  /// A submission costs about as much as ten dispatches, and the GPU cannot start on a batch before it.
  static constexpr int kBatchCommands = 128;

  Recorder(const Context& context, PipelineFactory& factory) : context_(context), factory_(factory) {}

  void dispatch(const Pipeline& pipeline, const BindGroups::Group& group, std::span<const std::byte> arguments,
                std::array<std::uint32_t, 3> workgroups);

  /// Offsets and sizes are multiples of 4.
  void copy(const Window& source, WGPUBuffer target, std::uint64_t target_offset);
  void clear(const Window& target);
  /// Takes effect before the commands of the open batch, and after those of all earlier ones.
  void write(const void* source, const Window& target);

  /// Notes that the next command uses a buffer which the application could destroy before the batch is submitted.
  void watch(WGPUBuffer buffer);

  /// The number of the open batch, which the next command joins.
  [[nodiscard]] std::uint64_t batch() const { return batch_; }
  [[nodiscard]] bool has_commands() const { return commands_ != 0; }

  /// Submits the open batch. If WebGPU refuses it, it is dropped, and `throw_failure` throws the reason.
  void flush();
  /// Waits for all that was submitted.
  void wait();
  /// Throws the first failure since the last call.
  void throw_failure();

  [[nodiscard]] const Counts& counts() const { return counts_; }

 private:
  WGPUCommandEncoder encoder();
  WGPUComputePassEncoder pass();
  void end_pass();
  void count_command();
  void bind_arguments(std::span<const std::byte> arguments);
  void submit();
  void note(std::optional<Error> error);

  const Context& context_;
  PipelineFactory& factory_;

  Owned<WGPUCommandEncoder> encoder_;
  Owned<WGPUComputePassEncoder> pass_;
  std::uint64_t pipeline_id_ = 0;  // What the pass has set.
  std::uint64_t group_id_ = 0;
  std::vector<Owned<WGPUBuffer>> watched_;
  int commands_ = 0;
  std::uint64_t written_bytes_ = 0;
  std::uint64_t batch_ = 1;

  // The arguments that are not push constants. They go up with their batch, in the queue's order, so every batch can
  // start the ring again.
  std::vector<std::byte> ring_;
  Owned<WGPUBuffer> ring_buffer_;
  Owned<WGPUBindGroup> ring_group_;

  std::uint64_t unwaited_ = 0;  // Submissions since the last wait.
  WGPUSubmissionIndex milestone_ = 0;
  std::optional<Error> failure_;
  Counts counts_;
};

}  // namespace cubelet::webgpu
