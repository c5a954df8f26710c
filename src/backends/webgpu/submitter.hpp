// Submits batches of commands, and follows them until they have run.
//
// One thread at a time polls the device, without the context's mutex. wgpu holds up a submission for as long as a poll
// waits, so batches that are closed meanwhile stay here, and that thread submits them when its poll returns.
#pragma once

#include <condition_variable>
#include <deque>

#include "backends/webgpu/pipeline.hpp"
#include "backends/webgpu/readback.hpp"

namespace cubelet::webgpu {

struct Batch {
  std::uint64_t number = 0;           // They count from 1.
  Owned<WGPUCommandEncoder> encoder;  // Null if it has only writes to the queue.
  /// The arguments that are not push constants. They go up to `ring` with their batch, in the queue's order, so every
  /// batch can start the ring again.
  std::vector<std::byte> arguments;
  WGPUBuffer ring = nullptr;
  std::vector<Owned<WGPUBuffer>> watched;  // Those that the application could destroy before it is submitted.
  std::vector<std::shared_ptr<Readback>> readbacks;
  std::uint64_t staged_bytes = 0;  // Of uploads and downloads, which are held until it has run.

  // Once it is submitted.
  WGPUSubmissionIndex index = 0;
  bool has_commands = false;  // Not if they were refused.
  Signal ran;
};

/// The context's mutex is held for every call. Those that take the lock may let go of it for a while.
class Submitter {
 public:
  /// A batch is closed when it has staged this much.
  static constexpr std::uint64_t kBatchStagedBytes = 256 << 20;

  Submitter(const Context& context, PipelineFactory& factory, ReadbackBuffers& buffers)
      : context_(context), factory_(factory), buffers_(buffers) {}

  /// Takes the next batch. If WebGPU refuses it, its commands are dropped, and `throw_failure` throws the reason.
  void push(Batch batch);
  /// The numbers of the last batch that was pushed, and of the last that is on the queue.
  [[nodiscard]] std::uint64_t pushed() const { return pushed_; }
  [[nodiscard]] std::uint64_t submitted() const { return pushed_ - closed_.size(); }
  /// The last batch that is still to deliver any of these bytes of the host, or 0.
  [[nodiscard]] std::uint64_t last_to_fill(std::span<const std::byte> host) const;

  /// Returns once all that was pushed is on the queue.
  void await_submission(Lock& lock);
  /// Whether a batch that was pushed has run, and its readbacks are delivered. A lost device is done with all.
  [[nodiscard]] bool is_done(Lock& lock, std::uint64_t batch);
  void wait(Lock& lock, std::uint64_t batch);
  /// These two wait if the host is too far ahead, which bounds the memory that queued work holds.
  void limit_batches(Lock& lock) {
    if (pushed_ - done_ >= 2 * kBatchesAhead) wait(lock, pushed_ - kBatchesAhead);
  }
  void limit_staging(Lock& lock);

  void note(std::uint64_t batch, std::optional<Error> error);
  /// Throws the first failure that has not been thrown yet, if it is of `batch` or an earlier one.
  void throw_failure(std::uint64_t batch);

 private:
  static constexpr std::uint64_t kBatchesAhead = 64;

  enum class Poll : std::uint8_t { Look, WaitForOldest };

  [[nodiscard]] Owned<WGPUCommandBuffer> finish(const Batch& batch);
  void submit(Batch& batch);
  void submit_closed();
  void poll(Lock& lock, Poll how);
  void deliver(Lock& lock, const Batch& batch);

  const Context& context_;
  PipelineFactory& factory_;
  ReadbackBuffers& buffers_;

  std::deque<Batch> closed_;   // Empty unless a thread polls.
  std::deque<Batch> running_;  // Only the thread that polls changes it meanwhile.
  std::uint64_t pushed_ = 0;
  std::uint64_t done_ = 0;
  std::uint64_t staged_bytes_ = 0;
  bool polling_ = false;
  std::condition_variable polled_;

  std::optional<Error> failure_;
  std::uint64_t failed_batch_ = 0;
};

}  // namespace cubelet::webgpu
