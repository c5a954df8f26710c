// Hands out lanes, and orders the work on them.
#include "runtime/streams/lanes.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

namespace cubelet::runtime {
namespace {

/// A later marker can stand in for an earlier one, so a lane forgets all but its last few.
constexpr std::size_t kMaxMarkers = 32;

void note_read(History& history, Stamp now) {
  if (history.read.lane == nullptr || history.read.lane == now.lane) {
    history.read = now;
    return;
  }
  for (Stamp& other : history.other_reads) {
    if (other.lane != now.lane) continue;
    other = now;
    return;
  }
  history.other_reads.push_back(now);
}

void note_write(History& history, Stamp now) {
  history.write = now;
  history.read = {};
  history.other_reads.clear();
}

}  // namespace

Lanes::Lanes(Backend& backend) : backend_(backend), many_(backend.has_more_queues()), first_(&lanes_.emplace_back(0)) {
  first_->queue_ = {std::shared_ptr<void>(), &backend.queue()};  // The back end owns this one.
}

Lane& Lanes::find_or_add(bool with_queue) {
  for (Lane& lane : lanes_) {
    if (lane.holders_ == 0 && (lane.queue_ != nullptr) == with_queue) return lane;
  }
  return with_queue ? find_or_add(/*with_queue=*/false)
                    : lanes_.emplace_back(static_cast<std::uint32_t>(lanes_.size()));
}

Lane& Lanes::acquire() {
  if (!many_) return first();
  const std::lock_guard lock(mutex_);
  Lane& lane = find_or_add(/*with_queue=*/true);
  if (!lane.queue_) lane.queue_ = backend_.open_queue();
  lane.holders_ = 1;
  return lane;
}

Lane& Lanes::borrow(std::unique_ptr<CommandQueue> queue) {
  const std::lock_guard lock(mutex_);
  Lane& lane = find_or_add(/*with_queue=*/false);
  lane.queue_ = std::move(queue);
  lane.tenure_ = Lane::Tenure::Borrowed;
  lane.holders_ = 1;
  return lane;
}

void Lanes::hold(Lane& lane) {
  if (!many_) return;
  const std::lock_guard lock(mutex_);
  ++lane.holders_;
}

void Lanes::release(Lane& lane) noexcept {
  if (!many_) return;
  Lock lock(mutex_);
  if (lane.tenure_ == Lane::Tenure::Borrowed && lane.holders_ == 1) {
    // The application may destroy its queue next, so nothing may be left to ask of it, on any thread.
    lane.tenure_ = Lane::Tenure::BeingGivenBack;
    lock.unlock();
    lane.log.collect(lane.queue());
    lock.lock();
    const std::weak_ptr<CommandQueue> in_use = std::exchange(lane.queue_, nullptr);
    lane.markers_.clear();
    lane.done_ = lane.tick_;
    lock.unlock();
    while (!in_use.expired()) std::this_thread::yield();
    lock.lock();
    lane.tenure_ = Lane::Tenure::Owned;
  }
  --lane.holders_;
}

template <class Ready>
void Lanes::await(Lock& lock, Ready ready) {
  ++awaiting_;
  enqueued_.wait(lock, ready);
  --awaiting_;
}

Marker Lanes::add_marker(Lane& lane, Timestamp timestamp) {
  Marker marker{{&lane, lane.queued()}, lane.queue().mark(timestamp)};
  if (lane.markers_.size() == kMaxMarkers) lane.markers_.pop_front();
  return lane.markers_.emplace_back(std::move(marker));
}

const Marker* Lanes::marker_for(Lock& lock, const Lane& lane, Stamp stamp) {
  if (is_known(lane, stamp)) return nullptr;
  await(lock, [&] { return stamp.tick <= stamp.lane->queued(); });
  if (is_known(lane, stamp)) return nullptr;
  std::deque<Marker>& markers = stamp.lane->markers_;
  if (markers.empty() || markers.back().after.tick < stamp.tick) add_marker(*stamp.lane, Timestamp::No);
  return &*std::partition_point(markers.begin(), markers.end(),
                                [&](const Marker& marker) { return marker.after.tick < stamp.tick; });
}

bool Lanes::is_known(const Lane& lane, Stamp stamp) {
  if (stamp.lane == nullptr || stamp.lane == &lane) return true;
  const Lane& other = *stamp.lane;
  return !other.queue_ || stamp.tick <= other.done_ ||
         (other.number < lane.seen_.size() && stamp.tick <= lane.seen_[other.number]);
}

void Lanes::wait_unless_seen(Lane& lane, const Marker& marker) {
  if (is_known(lane, marker.after)) return;
  const std::uint32_t other = marker.after.lane->number;
  lane.seen_.resize(std::max<std::size_t>(lane.seen_.size(), other + 1));
  lane.queue().wait_for(*marker.fence);
  lane.seen_[other] = marker.after.tick;
}

void Lanes::submit_in_order(Lane& lane, std::span<const Use> uses, detail::Callback<> enqueue) {
  const auto for_each_conflict = [&](auto visit) {
    for (const Use& use : uses) {
      const auto visit_other = [&](Stamp stamp) {
        if (stamp.lane != nullptr && stamp.lane != &lane) visit(stamp, *use.history);
      };
      use.writes ? use.history->for_each(visit_other) : visit_other(use.history->write);
    }
  };
  Lock lock(mutex_);
  await(lock, [&] {
    bool ready = lane.pending_ == 0;
    for_each_conflict([&](Stamp stamp, const History& history) {
      ready &= (history.foreign ? stamp.lane->tick_ : stamp.tick) <= stamp.lane->queued();
    });
    return ready;
  });
  for_each_conflict([&](Stamp stamp, const History& history) {
    if (history.foreign) stamp.tick = ++stamp.lane->tick_;
    if (const Marker* marker = marker_for(lock, lane, stamp)) wait_unless_seen(lane, *marker);
  });
  // Before the work, since a part of it may be queued even if it throws.
  const Stamp now{&lane, ++lane.tick_};
  for (const Use& use : uses) {
    use.writes || use.history->foreign ? note_write(*use.history, now) : note_read(*use.history, now);
  }

  // A driver blocks while its queue is full, and other lanes must go on. But a thread that waits must get its turn.
  if (awaiting_ != 0) return enqueue();
  lane.pending_ = now.tick;
  lock.unlock();
  const auto settle = [&] {
    lock.lock();
    lane.pending_ = 0;
    if (awaiting_ != 0) enqueued_.notify_all();
  };
  try {
    enqueue();
  } catch (...) {
    settle();
    throw;
  }
  settle();
}

void Lanes::claim(Lane& lane, Use use) {
  submit(lane, {&use, 1}, [] {});
}

void Lanes::lend(Lane& lane, History& history) {
  if (!many_) return;
  claim(lane, {&history, true});
  const std::lock_guard lock(mutex_);
  history.foreign = true;
}

void Lanes::finish(Lane& lane, detail::Callback<> wait) {
  if (!many_) return wait();
  Lock lock(mutex_);
  const Stamp all{&lane, lane.queued()};
  lock.unlock();
  wait();
  note_done(all);
}

void Lanes::note_done(Stamp stamp) {
  if (!many_) return;
  const std::lock_guard lock(mutex_);
  stamp.lane->done_ = std::max(stamp.lane->done_, stamp.tick);
}

Lane* Lanes::last_writer(const History& history) {
  if (!many_) return nullptr;
  const std::lock_guard lock(mutex_);
  return history.write.lane;
}

Marker Lanes::mark(Lane& lane, Timestamp timestamp) {
  if (!many_) return {{&lane, 0}, lane.queue().mark(timestamp)};
  Lock lock(mutex_);
  await(lock, [&] { return lane.pending_ == 0; });
  ++lane.tick_;  // For the waits and the foreign work since the last one.
  return add_marker(lane, timestamp);
}

void Lanes::wait_for(Lane& lane, const Marker& marker) {
  const std::lock_guard lock(mutex_);
  wait_unless_seen(lane, marker);
}

std::vector<Stamp> Lanes::close(const History& history, Lane& home) noexcept {
  std::vector<Stamp> stamps;
  Lock lock(mutex_);
  history.for_each([&](Stamp stamp) {
    if (history.foreign) stamp.tick = ++stamp.lane->tick_;
    stamps.push_back(stamp);
    try {
      marker_for(lock, home, stamp);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever needs the fence tries again, and can throw.
    }
  });
  return stamps;
}

bool Lanes::have_passed(std::span<const Stamp> stamps, const Lane& home) {
  Lock lock(mutex_);
  return std::all_of(stamps.begin(), stamps.end(), [&](Stamp stamp) {
    const Marker* marker = marker_for(lock, home, stamp);
    if (marker == nullptr) return true;
    if (!marker->fence->is_done()) return false;
    stamp.lane->done_ = marker->after.tick;
    return true;
  });
}

std::uint64_t Lanes::join(std::span<const Stamp> stamps, Lane& home) {
  Lock lock(mutex_);
  for (const Stamp stamp : stamps) {
    const Marker* marker = marker_for(lock, home, stamp);
    if (marker == nullptr) continue;
    const bool can_wait = home.queue_ && home.tenure_ != Lane::Tenure::BeingGivenBack;
    can_wait ? wait_unless_seen(home, *marker) : marker->fence->wait();
  }
  return ++home.tick_;
}

std::shared_ptr<CommandQueue> Lanes::queue_of(Lane& lane) {
  if (!many_) return lane.queue_;
  const std::lock_guard lock(mutex_);
  return lane.queue_;
}

void Lanes::sync(Lane& lane) {
  const std::shared_ptr<CommandQueue> queue = queue_of(lane);
  if (!queue) return lane.log.drain(nullptr);
  lane.log.wait_and_drain(backend_, *queue, [&] { finish(lane, [&] { queue->sync(); }); });
}

void Lanes::drain_log(Lane& lane) {
  if (lane.log.is_in_use()) lane.log.drain(queue_of(lane).get());
}

std::vector<Lane*> Lanes::all() {
  std::vector<Lane*> lanes;
  const std::lock_guard lock(mutex_);
  lanes.reserve(lanes_.size());
  for (Lane& lane : lanes_) lanes.push_back(&lane);
  return lanes;
}

void Lanes::sync_all() {
  if (!many_) return sync(first());
  std::exception_ptr failure;
  for (Lane* lane : all()) {
    try {
      // A second failed assertion stays in its log, for the next call.
      if (!failure) {
        sync(*lane);
      } else if (const auto queue = queue_of(*lane)) {
        queue->sync();
      }
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cubelet::runtime
