// The progress of kernels that compile in the background.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace cubelet {

namespace detail {
struct Internals;
class WarmUpState;
}  // namespace detail

/// A cheap handle to the compilations that `Device::warm_up` started. They go on if it is dropped.
class WarmUp {
 public:
  // There is no move, so that no handle is ever empty.
  WarmUp(const WarmUp&) = default;
  WarmUp& operator=(const WarmUp&) = default;

  /// The number of specialisations, with those that were ready before.
  [[nodiscard]] std::size_t total() const;
  /// How many of them are ready or have failed.
  [[nodiscard]] std::size_t finished() const;
  /// Whether all are.
  [[nodiscard]] bool is_done() const { return finished() == total(); }
  /// Waits for all. If one failed, throws its cause.
  void wait() const;

 private:
  friend detail::Internals;
  explicit WarmUp(std::shared_ptr<detail::WarmUpState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::WarmUpState> state_;
};

}  // namespace cubelet
