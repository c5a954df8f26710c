// The WebGPU back end. backend.cpp has memory, compiling and launching; transfers.cpp moves bytes.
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

  /// The last batch with a command that uses it.
  std::uint64_t batch = 0;
  /// Whether the application has the buffer too, and may have imported it as another allocation.
  std::atomic<bool> shared = false;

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
  void upload(const void* source, runtime::Range target) override;
  void download(runtime::Range source, void* target) override;
  void copy(runtime::Range source, runtime::Range target) override;
  void fill(runtime::Range target, std::span<const std::byte> pattern) override;
  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override;
  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override;
  void sync() override;

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const wgsl::Features& features() const { return features_; }
  [[nodiscard]] Counts counts() const;

  /// Submits the work so far, and does not wait for it.
  void flush();
  /// Notes that the application has this buffer too.
  void share(Allocation& allocation) { allocation.shared = shares_buffers_ = true; }
  /// Takes a reference to the application's buffer, which must have the range that will be used.
  std::unique_ptr<runtime::Allocation> wrap(WGPUBuffer buffer, std::uint64_t offset, std::uint64_t bytes);

 private:
  friend class Allocation;
  class Program;

  // The rest are called with the context's mutex held.
  /// Notes that the next command uses `range`.
  Window use(const runtime::Range& range);
  void record(const runtime::Program& program, const runtime::Dispatch& dispatch);
  const Pipeline& pipeline_for(const Program& program, wgsl::Variant variant);
  [[nodiscard]] Window window_of(const runtime::Range& range) const;
  void pack_arguments(const wgsl::Shader& shader, const runtime::Dispatch& dispatch, std::uint32_t fold);

  void fill_by_kernel(runtime::Range target, std::uint32_t pattern);
  void copy_by_kernel(runtime::Range source, runtime::Range target);
  void run_transfer(std::uint32_t chunk, std::uint32_t source_alignment, std::span<const runtime::Range> buffers,
                    std::uint32_t pattern);
  [[nodiscard]] std::unique_ptr<runtime::Program> lower(const ir::Kernel& traced, const passes::Options& options) const;

  Context context_;
  DeviceProperties properties_;
  wgsl::Features features_;
  PipelineFactory factory_;
  BindGroups bind_groups_;
  Recorder recorder_;

  std::map<std::pair<std::uint32_t, std::uint32_t>, std::unique_ptr<runtime::Program>> transfer_kernels_;
  Owned<WGPUBuffer> readback_;
  std::atomic<bool> shares_buffers_ = false;

  // Of the launch that is being recorded, and kept for their capacity.
  std::vector<Window> windows_;
  std::vector<std::byte> arguments_;
};

}  // namespace cubelet::webgpu
