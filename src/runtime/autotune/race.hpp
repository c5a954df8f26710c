// Decides which candidate to time next, how often, and when to give up on it.
#pragma once

#include <cubelet/runtime/settings.hpp>

#include "runtime/autotune/trials.hpp"

namespace cubelet::autotune {

/// A candidate, and what is known of it.
struct Runner {
  bool applies = false;
  std::optional<Error> failure = {};
  std::optional<double> seconds = {};  // The least so far, since noise only ever adds.
  int repeats = 0;                     // Of the sample that gave `seconds`.
  double total_seconds = 0;            // Of the same, for each repeat.
  int most_repeats = 0;                // Of any sample.

  [[nodiscard]] bool is_fit() const { return applies && !failure; }
  void note(const Sample& sample);
};

/// Times runners that have had one trial each, in rounds, until one is left or the level's rounds or time are spent.
void race(Trials& trials, std::span<Runner> runners, Autotune level);

}  // namespace cubelet::autotune
