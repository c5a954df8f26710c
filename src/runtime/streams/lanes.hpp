// The queues of a device, and the waits between them.
//
// Each piece of work on a lane takes the next of its ticks, and a block remembers the ticks of its last write and of
// the reads since. Work that meets a tick of another lane waits, on the device, for a fence that follows it. Fences are
// made only then, so a program with one stream has none. A back end with one queue has one lane, and no ticks.
#pragma once

#include <cubelet/lang/detail/callback.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/device_log.hpp"

namespace cubelet::runtime {

class Lane;

/// Work on a lane, up to and with the one that took `tick`.
struct Stamp {
  Lane* lane = nullptr;
  std::uint64_t tick = 0;
};

/// The queued work that may still use a block.
struct History {
  Stamp write;
  Stamp read;                      // Since that write.
  std::vector<Stamp> other_reads;  // One for each further lane.
  bool foreign = false;            // The application queues work on it too, which takes no ticks.

  template <class Visit>
  void for_each(Visit visit) const {
    if (write.lane != nullptr) visit(write);
    if (read.lane != nullptr) visit(read);
    for (const Stamp& stamp : other_reads) visit(stamp);
  }
};

struct Use {
  History* history;
  bool writes;
};

/// A fence, and the work that it follows.
struct Marker {
  Stamp after;
  std::shared_ptr<Fence> fence;
};

/// A queue, with what the runtime knows of it. It lives as long as its device, and serves one stream after another.
class Lane {
 public:
  explicit Lane(std::uint32_t number) : number(number) {}

  /// Only for a caller that holds the lane.
  [[nodiscard]] CommandQueue& queue() const { return *queue_; }

  const std::uint32_t number;
  DeviceLog log;

 private:
  friend class Lanes;

  enum class Tenure : std::uint8_t { Owned, Borrowed, BeingGivenBack };

  /// The last tick whose work is all in the queue.
  [[nodiscard]] std::uint64_t queued() const { return pending_ != 0 ? pending_ - 1 : tick_; }

  std::shared_ptr<CommandQueue> queue_;  // Null once a borrowed one has been given back.
  Tenure tenure_ = Tenure::Owned;
  int holders_ = 0;
  std::uint64_t tick_ = 0;
  std::uint64_t pending_ = 0;        // The tick of work that a thread is giving the queue right now, or 0.
  std::uint64_t done_ = 0;           // The last tick that is known to have run.
  std::deque<Marker> markers_;       // In rising order.
  std::vector<std::uint64_t> seen_;  // By lane: the last tick that this one has waited for.
};

class Lanes {
 public:
  explicit Lanes(Backend& backend);

  [[nodiscard]] bool are_many() const { return many_; }
  [[nodiscard]] Lane& first() const { return *first_; }

  /// A lane for a new stream, which is idle if the back end has more queues. Each of these three needs a `release`.
  Lane& acquire();
  Lane& borrow(std::unique_ptr<CommandQueue> queue);
  void hold(Lane& lane);
  void release(Lane& lane) noexcept;

  /// Has `lane` wait for the work that `uses` conflict with, and calls `enqueue`.
  template <class Enqueue>
  void submit(Lane& lane, std::span<const Use> uses, const Enqueue& enqueue) {
    many_ ? submit_in_order(lane, uses, enqueue) : enqueue();
  }
  /// The same with no work. What the caller then gives the queue is safe, and another call makes it known to others.
  void claim(Lane& lane, Use use);
  /// Notes that the application will queue work of its own for a block, on `lane`.
  void lend(Lane& lane, History& history);
  /// Calls `wait`, which waits for all that `lane` has, and remembers that this has run.
  void finish(Lane& lane, detail::Callback<> wait);
  void note_done(Stamp stamp);
  [[nodiscard]] Lane* last_writer(const History& history);

  Marker mark(Lane& lane, Timestamp timestamp);
  void wait_for(Lane& lane, const Marker& marker);

  /// For a block that was dropped: makes sure that fences follow its work on lanes other than `home`, and gives the
  /// stamps that cover all of it.
  std::vector<Stamp> close(const History& history, Lane& home) noexcept;
  /// Whether the work on lanes other than `home` has run, or `home` waits for it already.
  [[nodiscard]] bool have_passed(std::span<const Stamp> stamps, const Lane& home);
  /// Has `home` wait for all of them, and gives a tick of its own that follows them.
  std::uint64_t join(std::span<const Stamp> stamps, Lane& home);

  /// Waits for a lane, writes what it printed, and throws its first failure. The caller need not hold it.
  void sync(Lane& lane);
  /// The same for all. One that fails keeps none of the others from being waited for.
  void sync_all();
  /// As `sync`, but only if the lane may have printed or failed an assertion.
  void drain_log(Lane& lane);
  [[nodiscard]] std::vector<Lane*> all();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void submit_in_order(Lane& lane, std::span<const Use> uses, detail::Callback<> enqueue);
  std::shared_ptr<CommandQueue> queue_of(Lane& lane);

  // These are called with the mutex held. Those that take the lock may drop it for a while.
  Lane& find_or_add(bool with_queue);
  template <class Ready>
  void await(Lock& lock, Ready ready);
  Marker add_marker(Lane& lane, Timestamp timestamp);
  /// Null if `lane` need not wait for the stamp.
  const Marker* marker_for(Lock& lock, const Lane& lane, Stamp stamp);
  static void wait_unless_seen(Lane& lane, const Marker& marker);
  [[nodiscard]] static bool is_known(const Lane& lane, Stamp stamp);

  Backend& backend_;
  const bool many_;
  std::mutex mutex_;
  std::condition_variable enqueued_;
  int awaiting_ = 0;
  std::deque<Lane> lanes_;
  Lane* first_;
};

}  // namespace cubelet::runtime
