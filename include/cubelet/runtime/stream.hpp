// Streams: sequences of work that a device may run side by side.
#pragma once

#include <cubelet/runtime/event.hpp>

namespace cubelet {

class Device;

namespace detail {
struct StreamState;
}

/// A cheap handle to a sequence of work on a device. Every launch, copy and transfer goes to its thread's current
/// stream: the one of the innermost `Stream::Scope`, or else the thread's own. Work that uses a buffer waits by itself
/// for what other streams do with it.
class Stream {
 public:
  /// A new stream.
  explicit Stream(const Device& device);

  // There is no move, so that no handle is ever empty.
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;

  /// The device that it belongs to.
  [[nodiscard]] Device device() const;

  /// An event after all its work so far.
  [[nodiscard]] Event record() const;
  /// Has its later work wait for `event`. The host waits only if that is of another device.
  void wait(const Event& event) const;
  /// Waits for its work. If some of it failed, throws the first cause.
  void sync() const;

  /// Makes a stream the current one for its device, on this thread and while the scope lives.
  class Scope {
   public:
    explicit Scope(const Stream& stream);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    friend detail::StreamState;

    std::shared_ptr<detail::StreamState> stream_;
    Scope* outer_;
  };

 private:
  friend detail::Internals;
  friend detail::StreamState& state_of(const Stream& stream) { return *stream.state_; }
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state_;
};

}  // namespace cubelet
