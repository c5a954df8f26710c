// The defaults of a queue that does its work at once.
#include "runtime/queue.hpp"

#include <chrono>

#include "ir/fail.hpp"

namespace cubelet::runtime {
namespace {

class PassedFence final : public Fence {
 public:
  [[nodiscard]] bool is_done() override { return true; }
  void wait() override {}
  [[nodiscard]] double seconds_since(Fence& earlier) override {
    return std::chrono::duration<double>(time_ - static_cast<PassedFence&>(earlier).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace

void CommandQueue::start_upload(Range host, Range target) {
  upload(host.allocation->host_address() + host.offset, target);
}

void CommandQueue::start_download(Range source, Range host) {
  download(source, host.allocation->host_address() + host.offset);
}

void CommandQueue::replay(NativeGraph& /*graph*/) {
  fail(ErrorKind::Internal, "a back end made a graph, and its queue cannot replay one");
}

std::unique_ptr<Fence> CommandQueue::mark(Timestamp /*timestamp*/) { return std::make_unique<PassedFence>(); }

void CommandQueue::wait_for(Fence& fence) { fence.wait(); }

}  // namespace cubelet::runtime
