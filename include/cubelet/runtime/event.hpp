// Points in a device's work: to wait for, and to time.
#pragma once

#include <memory>
#include <utility>

namespace cubelet {

namespace detail {
struct EventState;
struct Internals;
}  // namespace detail

/// A cheap handle to a point in the work of a stream.
class Event {
 public:
  /// An event that is done.
  Event() = default;

  /// Whether all that the stream was given before it has run. It does not wait.
  [[nodiscard]] bool is_done() const;
  /// Waits until then. If some of that work failed, throws the first cause.
  void wait() const;

 private:
  friend detail::Internals;
  friend const detail::EventState* state_of(const Event& event) { return event.state_.get(); }
  explicit Event(std::shared_ptr<const detail::EventState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::EventState> state_;
};

/// How long some work takes by the device's own clock, as `Device::time` measures it.
class Timing {
 public:
  /// Waits for the work, and gives its time.
  [[nodiscard]] double seconds() const;

 private:
  friend detail::Internals;
  Timing(Event start, Event end) : start_(std::move(start)), end_(std::move(end)) {}

  Event start_;
  Event end_;
};

}  // namespace cubelet
