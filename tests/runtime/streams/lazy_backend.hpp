// A model of a GPU with many queues, over the check device. It runs work as late as the rules allow, so a wait that is
// missing gives a wrong result every time.
#pragma once

#include <cubelet/runtime/device.hpp>

#include <atomic>
#include <limits>

namespace cubelet::test {

/// What a test can see and change of a lazy device. It outlives the device.
struct LazyControls {
  /// A closed gate holds the next launch within the back end, as a full queue does, until it is opened.
  enum class Gate : std::uint8_t { Open, Closed, Holding };

  std::atomic<Gate> next_launch{Gate::Open};
  std::atomic<std::int64_t> calls{0};
  std::atomic<std::int64_t> failing_call{-1};  // The call with this number throws.
  std::atomic<std::int64_t> live_objects{0};
  std::atomic<std::int64_t> queues{0};
  std::atomic<std::int64_t> waits{0};  // Of one queue for another.
  std::atomic<std::int64_t> graph_updates{0};
  std::atomic<std::uint64_t> free_bytes{std::numeric_limits<std::uint64_t>::max()};
};

Device open_lazy(const std::shared_ptr<LazyControls>& controls = std::make_shared<LazyControls>());

/// A stream over a queue that the device does not own, as an application's.
Stream borrow_stream(const Device& lazy);

/// A new device of the kind that CUBELET_DEVICE names, which may be "lazy".
Device open_under_test();

}  // namespace cubelet::test
