// The runtime's interface to a Vulkan device.
#pragma once

#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/queue.hpp"
#include "backends/vulkan/staging.hpp"
#include "runtime/backend.hpp"

namespace cubelet::vulkan {

/// An Allocation or a Program, whose Vulkan objects go only when queued work is done with them.
template <class Base, class Object>
class Deferred final : public Base {
 public:
  Deferred(Queue& queue, std::shared_ptr<const Object> object, std::uint64_t bytes)
      : queue_(queue), object_(std::move(object)), bytes_(bytes) {}
  ~Deferred() override {
    if (!driver_is_usable()) return;
    const Queue::Lock lock(queue_);
    queue_.release_later(std::move(object_), bytes_);
  }

  static const std::shared_ptr<const Object>& share(const Base& base) {
    return static_cast<const Deferred&>(base).object_;
  }
  static const Object& of(const Base& base) { return *share(base); }

 private:
  Queue& queue_;
  std::shared_ptr<const Object> object_;
  std::uint64_t bytes_;
};

using Allocation = Deferred<runtime::Allocation, Block>;
using Program = Deferred<runtime::Program, Pipeline>;

class Backend final : public runtime::Backend, public runtime::CommandQueue {
 public:
  explicit Backend(std::shared_ptr<Context> context);

  [[nodiscard]] const DeviceProperties& properties() const override { return context_->capabilities.properties; }
  runtime::CommandQueue& queue() override { return *this; }

  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override;
  void upload(const void* source, runtime::Range target) override;
  void download(runtime::Range source, void* target) override;
  void copy(runtime::Range source, runtime::Range target) override;
  void fill(runtime::Range target, std::span<const std::byte> pattern) override;

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override;
  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override;
  void sync() override;

  [[nodiscard]] const std::shared_ptr<Context>& context() const { return context_; }
  std::unique_ptr<runtime::Allocation> wrap(std::shared_ptr<Block> block);
  /// Submits what has been recorded, and does not wait.
  void flush();

 private:
  Staged stage_download(runtime::Range source);
  void gather_arguments(const Pipeline& pipeline, const runtime::Dispatch& dispatch);
  void bind_descriptors(const Pipeline& pipeline, Batch& batch);

  std::shared_ptr<Context> context_;
  passes::Target target_;

  // The queue's lock guards all of these.
  Staging staging_;
  Queue queue_;
  // One launch's arguments, kept here so that it allocates nothing.
  std::vector<std::byte> block_;
  std::vector<Use> uses_;
  std::vector<VkDescriptorBufferInfo> descriptors_;
};

}  // namespace cubelet::vulkan
