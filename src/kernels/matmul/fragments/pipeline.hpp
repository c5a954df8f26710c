// Keeps the copies of two panels ahead of a main loop.
#pragma once

#include <algorithm>

#include "kernels/matmul/fragments/panel.hpp"

namespace cubelet::kernels::detail::multiplying::fragments {

/// The panels of both operands, in step. Each step's copies are one batch.
struct Pipeline {
  /// Starts to fill all stages but the last, and waits for the first.
  void start() {
    for (int filled = 0; filled + 1 < stages; ++filled) {
      for (Panel* panel : {&a, &b}) {
        if (panel->has_room_after(filled)) panel->fetch(0, 1);
      }
      for (Panel* panel : {&a, &b}) {
        if (panel->has_room_after(filled)) panel->deliver();
      }
      commit_copies();
    }
    open_next();
  }

  /// Goes on with filling the stage that was read last.
  void fetch(int share, int shares) {
    a.fetch(share, shares);
    b.fetch(share, shares);
  }

  /// Ends that.
  void deliver() {
    a.deliver();
    b.deliver();
    commit_copies();
  }

  /// Ends it, and moves on to the next stage. Nothing more may be loaded from the present one.
  void turn() {
    deliver();
    open_next();
  }

  /// Frees the stages' memory.
  static void finish() {
    wait_copies();
    sync_cube();
  }

  void open_next() {
    wait_copies(std::max(stages - 2, 0));
    sync_cube();
    a.turn();
    b.turn();
  }

  Panel a;
  Panel b;
  int stages;
};

}  // namespace cubelet::kernels::detail::multiplying::fragments
