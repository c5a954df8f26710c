// Gathers commands into batches. wgpu puts a barrier wherever a buffer's use needs one.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "backends/webgpu/bind_groups.hpp"
#include "backends/webgpu/submitter.hpp"

namespace cubelet::webgpu {

/// The context's mutex is held for every call, and none of them waits.
class Recorder {
 public:
  /// A submission costs about as much as ten dispatches, and the GPU cannot start on a batch before it.
  static constexpr int kBatchCommands = 128;

  /// The timestamps of one batch, which are there once the readback is delivered.
  struct Ticks {
    std::vector<std::uint64_t> values;
    Readback readback;
  };
  struct Timestamp {
    std::shared_ptr<const Ticks> ticks;
    std::uint32_t place = 0;
  };

  Recorder(const Context& context, PipelineFactory& factory, ReadbackBuffers& buffers, Submitter& submitter)
      : context_(context), factory_(factory), buffers_(buffers), submitter_(submitter) {}

  void dispatch(const Pipeline& pipeline, const BindGroups::Group& group, std::span<const std::byte> arguments,
                std::array<std::uint32_t, 3> workgroups);

  /// Offsets and sizes are multiples of 4.
  void copy(const Window& source, WGPUBuffer target, std::uint64_t target_offset);
  void clear(const Window& target);
  /// Takes effect after the batches that are submitted, and before the commands of all others.
  void write(const void* source, const Window& target);
  /// A buffer with these bytes, for the next command to copy from.
  [[nodiscard]] Owned<WGPUBuffer> stage(const void* source, std::uint64_t bytes);
  /// Ends the batch with a copy for `readback`, and gives its number.
  std::uint64_t read(const Window& source, const std::shared_ptr<Readback>& readback);
  /// Has the device note its time after the commands so far. It must have timestamps. One that ends timed work
  /// whose start has gone ahead is flushed, or it would count the time until the host next submits.
  [[nodiscard]] Timestamp timestamp();

  /// Notes that the next command uses a buffer which the application could destroy before the batch is submitted.
  void watch(WGPUBuffer buffer);

  /// The number of the open batch, which the next command joins.
  [[nodiscard]] std::uint64_t batch() const { return open_.number; }
  /// That of the last one with any work.
  [[nodiscard]] std::uint64_t last_batch() const { return open_.number - (is_empty() ? 1 : 0); }
  [[nodiscard]] bool has_commands() const { return commands_ != 0; }
  [[nodiscard]] bool is_timing() const { return ticks_ != nullptr; }

  /// Hands the open batch to the submitter.
  void flush();
  /// The same, but only if it is this one.
  void flush_through(std::uint64_t batch) {
    if (batch == open_.number) flush();
  }

 private:
  [[nodiscard]] bool is_empty() const { return !open_.encoder && open_.staged_bytes == 0; }
  WGPUCommandEncoder encoder();
  void begin_pass(const WGPUComputePassDescriptor* descriptor);
  WGPUComputePassEncoder pass();
  void end_pass();
  void count_command();
  void bind_arguments(std::span<const std::byte> arguments);
  void resolve_timestamps();

  const Context& context_;
  PipelineFactory& factory_;
  ReadbackBuffers& buffers_;
  Submitter& submitter_;

  Batch open_{.number = 1};
  Owned<WGPUComputePassEncoder> pass_;
  std::uint64_t pipeline_id_ = 0;  // What the pass has set.
  std::uint64_t group_id_ = 0;
  int commands_ = 0;
  std::shared_ptr<Ticks> ticks_;  // Null until the open batch has a timestamp.
  bool in_timed_work_ = false;    // Whether a command has followed the last timestamp within its batch.

  // These are made when they are first needed.
  Owned<WGPUBuffer> ring_buffer_;
  Owned<WGPUBindGroup> ring_group_;
  Owned<WGPUQuerySet> queries_;
  Owned<WGPUBuffer> resolved_;
};

}  // namespace cubelet::webgpu
