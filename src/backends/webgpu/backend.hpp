// The WebGPU back end. backend.cpp has memory, compiling and launching; transfers.cpp moves bytes, and fences.cpp
// marks points in the work.
#pragma once

#include <atomic>
#include <map>

#include "backends/webgpu/recorder.hpp"
#include "runtime/backend.hpp"

namespace cubelet::webgpu {

class Backend;

/// One WebGPU buffer.
class Allocation final : public runtime::Allocation {
 public:
  Allocation(Backend& backend, Owned<WGPUBuffer> buffer);
  ~Allocation() override;

  static Allocation& of(const runtime::Range& range) { return static_cast<Allocation&>(*range.allocation); }

  [[nodiscard]] WGPUBuffer buffer() const { return buffer_.get(); }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// An import has that of every other import of its buffer, and of the allocation that it was exported from.
  [[nodiscard]] const void* identity() const override { return buffer(); }
  [[nodiscard]] bool is_reusable() const override { return !exported; }

  /// The last batch with a command that uses it.
  std::uint64_t batch = 0;
  /// Whether the application has the buffer too, and may have imported it as another allocation.
  bool shared = false;
  /// Whether it is Cubelet's own, and was handed out. The application may do anything with it once it is dropped.
  std::atomic<bool> exported = false;

 private:
  Backend& backend_;
  Owned<WGPUBuffer> buffer_;
  std::uint64_t bytes_;
};

/// WebGPU does not tell the width of a subgroup. Where the hardware has only one, a kernel can measure it.
enum class PlaneWidth : std::uint8_t { Measured, Any };

class Backend final : public runtime::Backend, public runtime::CommandQueue {
 public:
  Backend(Context context, PlaneWidth plane_width);
  ~Backend() override;

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  /// WebGPU orders and checks uses by whole buffers, so buffers that shared one would get in each other's way.
  [[nodiscard]] runtime::Pooling pooling() const override { return runtime::Pooling::Whole; }
  runtime::CommandQueue& queue() override { return *this; }

  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override;
  std::unique_ptr<runtime::Allocation> allocate_host(std::uint64_t bytes) override;
  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override;
  [[nodiscard]] std::optional<runtime::Toolchain> toolchain() const override;
  std::unique_ptr<runtime::Program> load(const ir::Kernel& traced, std::string_view code) override;

  void upload(const void* source, runtime::Range target) override;
  void download(runtime::Range source, void* target) override;
  void start_upload(runtime::Range host, runtime::Range target) override;
  void start_download(runtime::Range source, runtime::Range host) override;
  void copy(runtime::Range source, runtime::Range target) override;
  void fill(runtime::Range target, std::span<const std::byte> pattern) override;
  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override;
  std::unique_ptr<runtime::Fence> mark(runtime::Timestamp timestamp) override;
  /// A fence can only be of this queue, whose work is in order.
  void wait_for(runtime::Fence& /*fence*/) override {}
  void sync() override;

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const wgsl::Features& features() const { return features_; }
  [[nodiscard]] Counts counts() const;

  /// Submits the work so far, and does not wait for it.
  void flush();
  /// Notes that the application gets this buffer too.
  void hand_out(Allocation& allocation);
  /// Takes a reference to the application's buffer, which must have the range that will be used.
  std::unique_ptr<runtime::Allocation> wrap(WGPUBuffer buffer, std::uint64_t offset, std::uint64_t bytes);

 private:
  friend class Allocation;
  class Fence;

  /// Whether an upload may wait between its pieces for earlier ones, or only before the first.
  enum class Pacing : std::uint8_t { EachPiece, FirstPiece };

  // These are called with the context's mutex held.
  /// Notes that the next command uses `range`.
  Window use(const runtime::Range& range);
  [[nodiscard]] Window window_of(const runtime::Range& range) const;
  void pack_arguments(const wgsl::Shader& shader, const runtime::Dispatch& dispatch, std::uint32_t fold);
  /// Waits for a batch, and throws the first failure up to it.
  void finish(Lock& lock, std::uint64_t batch);
  [[nodiscard]] bool may_overtake(const Allocation& target) const;
  void write_words(const std::byte* source, runtime::Range target);
  /// Submits a readback of `source`, and gives its batch.
  std::uint64_t read(Lock& lock, runtime::Range source, const std::shared_ptr<Readback>& readback);

  // These take it.
  void write(const std::byte* source, runtime::Range target, Pacing pacing);
  void fill_by_kernel(runtime::Range target, std::uint32_t pattern);
  void copy_by_kernel(runtime::Range source, runtime::Range target);
  const runtime::Program& transfer_program(std::uint32_t chunk, std::uint32_t source_alignment);
  void run_transfer(std::uint32_t chunk, std::uint32_t source_alignment, std::span<const runtime::Range> buffers,
                    std::uint32_t pattern);

  Context context_;
  DeviceProperties properties_;
  wgsl::Features features_;
  PipelineFactory factory_;
  BindGroups bind_groups_;
  ReadbackBuffers readback_buffers_;
  Submitter submitter_;
  Recorder recorder_;

  std::map<std::pair<std::uint32_t, std::uint32_t>, std::unique_ptr<runtime::Program>> transfer_kernels_;
  bool shares_buffers_ = false;

  // Of the launch that is being recorded, and kept for their capacity.
  std::vector<Window> windows_;
  std::vector<std::byte> arguments_;
};

}  // namespace cubelet::webgpu
