// Turns a device's fences into times on the host's clock.
//
// A fence tells only its distance from an earlier one, on CUDA as a float, so each is measured from a recent one. The
// offset between the clocks comes from two facts: no fence passes before the host has asked for it, and none after the
// host has seen it done. The first bound is tight whenever the device was idle, and the two together follow drift.
#pragma once

#include "runtime/profile/trace_file.hpp"
#include "runtime/queue.hpp"

namespace cubelet::runtime {

/// A timed fence, and when the host asked for it.
struct Mark {
  std::shared_ptr<Fence> fence;
  TraceClock::time_point asked;
};

class DeviceClock {
 public:
  /// A fence, and its time on the device's clock.
  struct Anchor {
    std::shared_ptr<Fence> fence;
    std::chrono::nanoseconds time{};
  };

  struct Interval {
    TraceClock::time_point start;
    TraceClock::time_point end;
    Anchor anchor;  // At the end.
  };

  /// A fence that passes before any that is asked for from now on. `first` becomes it, if there is none yet.
  const Anchor& latest(const Mark& first);

  /// Places two fences of one queue. All three are done, and `earlier` is not after `end`.
  Interval place(const Mark& start, const Mark& end, const Anchor& earlier);

  /// Has the next `latest` start a new chain.
  void forget_anchor() { latest_.fence.reset(); }

 private:
  Anchor latest_;
  TraceClock::time_point zero_ = TraceClock::now();  // When the device's clock read 0.
};

}  // namespace cubelet::runtime
