// The rounds of a race. Candidates take turns, so that a change of clock speed or load meets them all alike.
#include "runtime/autotune/race.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cubelet::autotune {
namespace {

struct Effort {
  int rounds;
  double budget_seconds;  // Of the device's time, after which no round starts.
  double sample_seconds;  // Shorter work is repeated to take this long,
  int most_repeats;       // within this limit.
  double spread;          // Who takes over 1 + spread / n^2 of the best time after round n drops out.
};

constexpr Effort kQuick{.rounds = 5, .budget_seconds = 0.25, .sample_seconds = 200e-6, .most_repeats = 32, .spread = 3};
constexpr Effort kFull{.rounds = 20, .budget_seconds = 5, .sample_seconds = 1e-3, .most_repeats = 64, .spread = 24};

/// What starting and timing may add to a sample, whatever is in it.
constexpr double kSampleOverhead = 20e-6;
/// What one sample may lose to another program, so that nobody drops out on the strength of one short sample.
constexpr double kInterruption = 10e-3;
/// A first run may load code and touch new pages. It rules a candidate out only by this factor and this much more.
constexpr double kFirstRunFactor = 10;
constexpr double kFirstRunOverhead = 1;
/// Repeats with their preparation take at most this many times a sample's length.
constexpr double kMostPreparation = 20;

int repeats_for(const Runner& runner, const Effort& effort) {
  const double each = std::max(*runner.seconds, runner.total_seconds / kMostPreparation);
  if (each * effort.most_repeats <= effort.sample_seconds) return effort.most_repeats;
  return static_cast<int>(std::ceil(effort.sample_seconds / each));
}

/// Keeps in `field` those that are fit, and within `factor` of the best once `overhead` is taken off their sample.
void thin_out(std::vector<Runner*>& field, double factor, double overhead) {
  std::erase_if(field, [](const Runner* runner) { return !runner->is_fit(); });
  double best = std::numeric_limits<double>::infinity();
  for (const Runner* runner : field) best = std::min(best, *runner->seconds);
  std::erase_if(field,
                [&](const Runner* runner) { return *runner->seconds - overhead / runner->repeats > factor * best; });
}

}  // namespace

void Runner::note(const Sample& sample) {
  failure = sample.failure;
  if (failure) return;
  // A much longer sample wins even if it is slower: the shorter may have been below the clock's resolution.
  const bool is_much_longer = sample.repeats > 2 * most_repeats;
  most_repeats = std::max(most_repeats, sample.repeats);
  if (!is_much_longer && sample.seconds >= *seconds) return;
  seconds = sample.seconds;
  repeats = sample.repeats;
  total_seconds = sample.total_seconds / sample.repeats;
}

void race(Trials& trials, std::span<Runner> runners, Autotune level) {
  const Effort& effort = level == Autotune::Full ? kFull : kQuick;
  std::vector<Runner*> field;
  field.reserve(runners.size());
  for (Runner& runner : runners) field.push_back(&runner);
  thin_out(field, kFirstRunFactor, kFirstRunOverhead);

  double spent = 0;
  for (int round = 1; round <= effort.rounds && spent < effort.budget_seconds; ++round) {
    for (Runner* runner : field) {
      const Sample sample = trials.run(runner - runners.data(), repeats_for(*runner, effort));
      runner->note(sample);
      spent += sample.total_seconds;
    }
    thin_out(field, 1 + effort.spread / (round * round), round == 1 ? kInterruption : kSampleOverhead);
    if (field.size() < 2) break;
    std::rotate(field.begin(), field.begin() + 1, field.end());
  }
}

}  // namespace cubelet::autotune
