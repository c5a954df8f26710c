// wgpu-native ends the process on any error in a submission or a poll. So a batch is checked before it is submitted,
// and a device that is known to be lost gets neither.
#include "backends/webgpu/submitter.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "backends/webgpu/bind_groups.hpp"

namespace cubelet::webgpu {
namespace {

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

bool is_mapping(const Batch& batch) {
  return std::any_of(batch.readbacks.begin(), batch.readbacks.end(),
                     [](const auto& readback) { return readback->mapped.is_pending(); });
}

}  // namespace

void Submitter::push(Batch batch) {
  pushed_ = batch.number;
  staged_bytes_ += batch.staged_bytes;
  closed_.push_back(std::move(batch));
  if (!polling_) submit_closed();
}

Owned<WGPUCommandBuffer> Submitter::finish(const Batch& batch) {
  // Finishing does not notice a destroyed buffer, but binding it does.
  for (const Owned<WGPUBuffer>& buffer : batch.watched) {
    create_bind_group(context_, factory_.buffer_layout({true}), std::array{Window{buffer.get(), 0, 4}});
  }
  if (!batch.arguments.empty()) {
    context_.require(ErrorKind::Device, "upload the arguments of launches", [&] {
      api().QueueWriteBuffer(context_.queue(), batch.ring, 0, batch.arguments.data(), batch.arguments.size());
    });
  }
  Owned<WGPUCommandBuffer> commands;
  auto refusal = context_.attempt_once(ErrorKind::Device, "run a batch of launches and copies", [&] {
    commands.reset(api().CommandEncoderFinish(batch.encoder.get(), nullptr));
  });
  if (refusal) throw std::move(*refusal);
  return commands;
}

void Submitter::submit(Batch& batch) {
  Owned<WGPUCommandBuffer> commands;
  try {
    if (batch.encoder) commands = finish(batch);
  } catch (const Error& error) {
    note(batch.number, error);
  }
  batch.encoder.reset();
  batch.watched.clear();
  if (!context_.is_alive()) return note(batch.number, context_.loss());

  WGPUCommandBuffer handle = commands.get();
  batch.index = api().QueueSubmitForIndex(context_.queue(), commands ? 1 : 0, &handle);
  ++context_.counts().submissions;
  const auto raise = [](WGPUQueueWorkDoneStatus status, void* lent, void*) { Signal::raise(lent, status); };
  api().QueueOnSubmittedWorkDone(
      context_.queue(), {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = raise, .userdata1 = batch.ran.lend()});
  batch.has_commands = commands != nullptr;
  if (!batch.has_commands) return;
  for (const auto& readback : batch.readbacks) readback->map(context_);
}

void Submitter::submit_closed() {
  for (; !closed_.empty(); closed_.pop_front()) submit(running_.emplace_back(std::move(closed_.front())));
}

void Submitter::deliver(Lock& lock, const Batch& batch) {
  // To ask for the mapped bytes of a destroyed device ends the process too.
  if (batch.readbacks.empty() || !context_.is_alive()) return;
  lock.unlock();
  for (const auto& readback : batch.readbacks) readback->deliver();
  lock.lock();
  for (const auto& readback : batch.readbacks) {
    if (readback->delivered) {
      buffers_.give_back(std::move(readback->buffer));
    } else if (batch.has_commands) {
      note(batch.number, Error(ErrorKind::Device, "WebGPU failed to map a download"));
    }
  }
}

void Submitter::poll(Lock& lock, Poll how) {
  polling_ = true;
  if (!context_.is_known_lost()) {
    Batch& oldest = running_.front();
    const bool waits = how == Poll::WaitForOldest;
    lock.unlock();
    api().DevicePoll(context_.device(), waits ? 1 : 0, waits ? &oldest.index : nullptr);
    lock.lock();
    // Its callback may follow a later submission, of the application.
    if (waits) oldest.ran = {};
  }
  for (; !running_.empty(); running_.pop_front()) {
    const Batch& batch = running_.front();
    if ((batch.ran.is_pending() || is_mapping(batch)) && !context_.is_known_lost()) break;
    deliver(lock, batch);
    done_ = batch.number;
    staged_bytes_ -= batch.staged_bytes;
  }
  submit_closed();
  polling_ = false;
  polled_.notify_all();
}

std::uint64_t Submitter::last_to_fill(std::span<const std::byte> host) const {
  std::uint64_t last = 0;
  for (const std::deque<Batch>* batches : {&running_, &closed_}) {
    for (const Batch& batch : *batches) {
      for (const auto& readback : batch.readbacks) {
        if (overlap(readback->target, host)) last = batch.number;
      }
    }
  }
  return last;
}

void Submitter::await_submission(Lock& lock) {
  polled_.wait(lock, [this, last = pushed_] { return submitted() >= last; });
}

bool Submitter::is_done(Lock& lock, std::uint64_t batch) {
  if (done_ < batch && !polling_) poll(lock, Poll::Look);
  return done_ >= batch;
}

// One batch at a time, so that other threads wait for no more than they need, and their batches soon get to the queue.
void Submitter::wait(Lock& lock, std::uint64_t batch) {
  if (done_ < batch) ++context_.counts().waits;
  while (done_ < batch) polling_ ? polled_.wait(lock) : poll(lock, Poll::WaitForOldest);
}

void Submitter::limit_staging(Lock& lock) {
  limit_batches(lock);
  while (staged_bytes_ >= 2 * kBatchStagedBytes) wait(lock, done_ + 1);
}

void Submitter::note(std::uint64_t batch, std::optional<Error> error) {
  if (!error || (failure_ && failed_batch_ <= batch)) return;
  failure_ = std::move(error);
  failed_batch_ = batch;
}

void Submitter::throw_failure(std::uint64_t batch) {
  if (failed_batch_ > batch) return;
  if (auto failure = std::exchange(failure_, std::nullopt)) throw std::move(*failure);
}

}  // namespace cubelet::webgpu
