// Fences. One is a count of batches, and so costs nothing of Vulkan's unless it is timed.
#include "backends/vulkan/backend.hpp"

namespace cubelet::vulkan {
namespace {

class Fence final : public runtime::Fence {
 public:
  /// The queue's lock is held. `instant` is null unless it is timed.
  Fence(const Context& context, Queue& queue, std::shared_ptr<Instant> instant)
      : context_(context), queue_(queue), position_(queue.position()), instant_(std::move(instant)) {}

  [[nodiscard]] bool is_done() override {
    gpu::refuse_late_in_exit();
    const Queue::Lock lock(queue_);
    if (instant_) instant_->asked_for = true;
    return queue_.has_passed(position_);
  }

  void wait() override {
    gpu::refuse_late_in_exit();
    const Queue::Lock lock(queue_);
    if (instant_) instant_->asked_for = true;
    queue_.wait_until(position_);
  }

  // The difference is a signed number of the valid bits, so the counter may wrap between the two.
  [[nodiscard]] double seconds_since(runtime::Fence& earlier) override {
    constexpr double kNanosecond = 1e-9;
    const std::uint32_t unused = 64 - context_.timestamp_bits;
    const std::uint64_t difference = instant_->ticks - static_cast<Fence&>(earlier).instant_->ticks;
    const std::int64_t ticks = static_cast<std::int64_t>(difference << unused) >> unused;
    return static_cast<double>(ticks) * context_.capabilities.limits.timestampPeriod * kNanosecond;
  }

 private:
  const Context& context_;
  Queue& queue_;
  std::uint64_t position_;
  std::shared_ptr<Instant> instant_;
};

}  // namespace

std::unique_ptr<runtime::Fence> Backend::mark(runtime::Timestamp timestamp) {
  gpu::refuse_late_in_exit();
  const bool timed = timestamp == runtime::Timestamp::Yes;
  if (timed && context_->timestamp_bits == 0) {
    sync();
    return CommandQueue::mark(timestamp);  // It reads the host's clock.
  }
  const Queue::Lock lock(queue_);
  return std::make_unique<Fence>(*context_, queue_, timed ? queue_.timestamp() : nullptr);
}

}  // namespace cubelet::vulkan
