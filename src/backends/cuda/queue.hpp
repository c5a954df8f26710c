// A CUDA stream as a queue of the runtime's.
#pragma once

#include <mutex>

#include "backends/cuda/memory.hpp"

namespace cubelet::cuda {

class Queue final : public runtime::CommandQueue {
 public:
  /// A new stream, or the application's.
  explicit Queue(const Context& context);
  Queue(const Context& context, CUstream borrowed) : context_(context), stream_(borrowed) {}
  ~Queue() override;

  [[nodiscard]] CUstream stream() const { return stream_; }

  void upload(const void* source, runtime::Range target) override;
  void download(runtime::Range source, void* target) override;
  void start_upload(runtime::Range host, runtime::Range target) override;
  void start_download(runtime::Range source, runtime::Range host) override;
  void copy(runtime::Range source, runtime::Range target) override;
  void fill(runtime::Range target, std::span<const std::byte> pattern) override;
  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override;
  void replay(runtime::NativeGraph& graph) override;

  std::unique_ptr<runtime::Fence> mark(runtime::Timestamp timestamp) override;
  void wait_for(runtime::Fence& fence) override;
  void sync() override;

 private:
  /// Pinned memory through which uploads go, so that they need not wait for the stream.
  struct Stage {
    std::unique_ptr<Memory> memory;
    std::unique_ptr<runtime::Fence> read;  // After the last copy from it, once it is full.
  };
  static constexpr std::size_t kStages = 4;
  static constexpr std::uint64_t kStageBytes = std::uint64_t{2} << 20U;

  [[nodiscard]] bool is_pinned(const void* address) const;
  runtime::Range take_stage(std::uint64_t most_bytes);

  const Context& context_;
  Owned<CUstream> own_;
  CUstream stream_ = nullptr;

  std::mutex staging_;
  std::array<Stage, kStages> stages_;
  std::size_t stage_ = 0;
  std::uint64_t staged_bytes_ = 0;
};

}  // namespace cubelet::cuda
