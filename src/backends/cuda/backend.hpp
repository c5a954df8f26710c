// The runtime's interface to an NVIDIA card.
#pragma once

#include "backends/cuda/program.hpp"
#include "backends/cuda/queue.hpp"

namespace cubelet::cuda {

class Backend final : public runtime::Backend {
 public:
  explicit Backend(std::unique_ptr<Context> context);

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] const Context& context() const { return *context_; }

  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override;
  std::unique_ptr<runtime::Allocation> allocate_host(std::uint64_t bytes) override;

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    return programs_.compile(traced, options);
  }
  [[nodiscard]] std::optional<runtime::Toolchain> toolchain() const override { return programs_.toolchain(); }
  std::unique_ptr<runtime::Program> load(const ir::Kernel& traced, std::string_view code) override {
    return programs_.load(traced, code);
  }

  runtime::CommandQueue& queue() override { return queue_; }
  [[nodiscard]] bool has_more_queues() const override { return true; }
  std::unique_ptr<runtime::CommandQueue> open_queue() override;
  std::unique_ptr<runtime::NativeGraph> make_graph(std::span<const runtime::GraphNode> nodes) override;

 private:
  std::unique_ptr<Context> context_;
  DeviceProperties properties_;
  ProgramFactory programs_;
  Queue queue_;
};

}  // namespace cubelet::cuda
