// Happens-before: which accesses a unit is sure to see.
//
// Each cube has a time, which ticks at its barriers and releases. Barriers alone order little enough that two numbers
// say what a unit has seen: the times of its cube's and its plane's last ones. What it learns through atomics goes into
// a vector clock, which stays empty in most kernels.
#pragma once

#include <cstdint>
#include <memory>

#include "ir/kernel.hpp"

namespace cubelet::check {

/// One unit's run of one instruction.
struct Event {
  std::uint64_t cube = 0;
  std::uint32_t time = 0;  // From 1. With 0, there is no event.
  std::uint32_t instruction : 20 = 0;
  std::uint32_t unit : 12 = 0;

  explicit operator bool() const { return time != 0; }
};
static_assert(ir::kMaxInstructions <= 1 << 20);

/// An immutable map from actors to times. Clocks share structure, so a chain of n hand-overs costs n log n and not n^2.
class Clock {
 public:
  Clock() = default;
  Clock(std::uint64_t actor, std::uint32_t time);

  [[nodiscard]] bool empty() const { return root_ == nullptr; }
  /// 0 for an actor that it does not have.
  [[nodiscard]] std::uint32_t time_of(std::uint64_t actor) const;
  /// Takes the later time for each actor.
  void join(const Clock& other) { root_ = merge(root_, other.root_); }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  static Tree merge(const Tree& a, const Tree& b);

  Tree root_;
};

/// A clock that knows of all that a cube did up to `time`.
Clock clock_of_cube(std::uint64_t cube, std::uint32_t time);

/// What one unit has seen at one moment.
struct Viewpoint {
  std::uint64_t cube;
  std::uint32_t unit;
  std::uint32_t plane_dim;
  std::uint32_t cube_barrier;
  std::uint32_t plane_barrier;
  Clock acquired;

  /// Whether an earlier event happens before this moment.
  [[nodiscard]] bool sees(const Event& event) const {
    if (event.cube == cube) {
      if (event.unit == unit || event.time <= cube_barrier) return true;
      if (event.time <= plane_barrier && shares_plane(event)) return true;
    }
    return !acquired.empty() && has_acquired(event);
  }

  [[nodiscard]] bool shares_plane(const Event& event) const { return (event.unit ^ unit) < plane_dim; }

  /// All that it sees, for a release at `time`.
  [[nodiscard]] Clock release(std::uint32_t time) const;

 private:
  [[nodiscard]] bool has_acquired(const Event& event) const;
};

}  // namespace cubelet::check
