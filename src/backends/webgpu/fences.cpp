// A fence is done when its batch is. To make one submits nothing, but to ask it does.
#include <chrono>

#include "backends/webgpu/backend.hpp"
#include "ir/fail.hpp"

namespace cubelet::webgpu {

class Backend::Fence final : public runtime::Fence {
 public:
  using Clock = std::chrono::steady_clock;

  Fence(Backend& backend, std::uint64_t batch, Recorder::Timestamp timestamp = {}, Clock::time_point on_host = {})
      : backend_(backend), batch_(batch), timestamp_(std::move(timestamp)), on_host_(on_host) {}

  [[nodiscard]] bool is_done() override {
    gpu::refuse_late_in_exit();
    Lock lock(backend_.context_.mutex());
    backend_.recorder_.flush_through(batch_);
    return backend_.submitter_.is_done(lock, batch_);
  }

  void wait() override {
    gpu::refuse_late_in_exit();
    Lock lock(backend_.context_.mutex());
    backend_.finish(lock, batch_);
    backend_.context_.require_alive();
  }

  [[nodiscard]] double seconds_since(runtime::Fence& earlier) override {
    const auto& start = static_cast<const Fence&>(earlier);
    if (!timestamp_.ticks) return std::chrono::duration<double>(on_host_ - start.on_host_).count();
    return static_cast<double>(static_cast<std::int64_t>(tick() - start.tick())) * backend_.context_.tick_seconds();
  }

 private:
  [[nodiscard]] std::uint64_t tick() const {
    if (!timestamp_.ticks->readback.delivered)
      fail(ErrorKind::Device, "the work that was timed failed, and has no time");
    return timestamp_.ticks->values[timestamp_.place];
  }

  Backend& backend_;
  const std::uint64_t batch_;
  const Recorder::Timestamp timestamp_;
  const Clock::time_point on_host_;
};

std::unique_ptr<runtime::Fence> Backend::mark(runtime::Timestamp timestamp) {
  Lock lock(context_.mutex());
  if (timestamp == runtime::Timestamp::No) return std::make_unique<Fence>(*this, recorder_.last_batch());
  gpu::refuse_late_in_exit();
  if (context_.tick_seconds() > 0) {
    submitter_.limit_batches(lock);
    Recorder::Timestamp written = recorder_.timestamp();
    return std::make_unique<Fence>(*this, recorder_.last_batch(), std::move(written));
  }
  // WebGPU tells that work is done only when it is asked, so the host's clock is right only at the end of a wait.
  recorder_.flush();
  const std::uint64_t batch = submitter_.pushed();
  submitter_.wait(lock, batch);
  return std::make_unique<Fence>(*this, batch, Recorder::Timestamp{}, Fence::Clock::now());
}

}  // namespace cubelet::webgpu
