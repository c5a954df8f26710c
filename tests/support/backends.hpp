// Back ends that tests stand on.
#pragma once

#include <vector>

#include "runtime/backend.hpp"

namespace cubelet::test {

/// Passes every call on to another back end, for a test to override a few. It stores no code, so that `compile` sees
/// every kernel, and has one queue.
class ForwardingBackend : public runtime::Backend, public runtime::CommandQueue {
 public:
  using Range = runtime::Range;

  explicit ForwardingBackend(std::unique_ptr<runtime::Backend> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return inner_->properties(); }
  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t bytes) override { return inner_->allocate(bytes); }
  std::unique_ptr<runtime::Allocation> allocate_host(std::uint64_t bytes) override {
    return inner_->allocate_host(bytes);
  }
  [[nodiscard]] runtime::Pooling pooling() const override { return inner_->pooling(); }
  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    return inner_->compile(traced, options);
  }
  runtime::CommandQueue& queue() override { return *this; }

  void upload(const void* source, Range target) override { inner_->queue().upload(source, target); }
  void download(Range source, void* target) override { inner_->queue().download(source, target); }
  void start_upload(Range host, Range target) override { inner_->queue().start_upload(host, target); }
  void start_download(Range source, Range host) override { inner_->queue().start_download(source, host); }
  void copy(Range source, Range target) override { inner_->queue().copy(source, target); }
  void fill(Range target, std::span<const std::byte> pattern) override { inner_->queue().fill(target, pattern); }
  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override {
    inner_->queue().launch(program, dispatch);
  }
  std::unique_ptr<runtime::Fence> mark(runtime::Timestamp timestamp) override {
    return inner_->queue().mark(timestamp);
  }
  void sync() override { inner_->queue().sync(); }

 protected:
  [[nodiscard]] runtime::Backend& inner() const { return *inner_; }

 private:
  std::unique_ptr<runtime::Backend> inner_;
};

/// Claims these properties, runs nothing, and keeps each kernel that it is asked to compile.
class CollectingBackend : public runtime::Backend, public runtime::CommandQueue {
 public:
  explicit CollectingBackend(DeviceProperties properties) : properties_(std::move(properties)) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  std::unique_ptr<runtime::Allocation> allocate(std::uint64_t) override {
    return std::make_unique<runtime::Allocation>();
  }
  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions&) override {
    kernels.push_back(traced);
    return std::make_unique<runtime::Program>();
  }
  runtime::CommandQueue& queue() override { return *this; }

  void upload(const void*, runtime::Range) override {}
  void download(runtime::Range, void*) override {}
  void copy(runtime::Range, runtime::Range) override {}
  void fill(runtime::Range, std::span<const std::byte>) override {}
  void launch(const runtime::Program&, const runtime::Dispatch&) override {}
  void sync() override {}

  std::vector<ir::Kernel> kernels;

 private:
  DeviceProperties properties_;
};

}  // namespace cubelet::test
