// Checks results, takes timings and turns them into rows.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "ir/fail.hpp"
#include "support/harness.hpp"

namespace cubelet::bench {
namespace {

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

/// Makes work time itself, with one reading of the clock around all its calls.
std::function<double()> timed(const std::function<void()>& work, int calls) {
  return [&work, calls] {
    const auto repeat = [&] {
      for (int call = 0; call < calls; ++call) work();
    };
    return seconds_of(repeat) / calls;
  };
}

void validate(Effort effort) {
  if (effort.rounds < 1 || effort.calls < 1) {
    fail(ErrorKind::InvalidArgument, "cannot time {} rounds of {} calls", effort.rounds, effort.calls);
  }
}

double per_second(std::string_view unit) {
  if (unit == "s") return 1;
  if (unit == "ms") return 1e3;
  if (unit == "us") return 1e6;
  if (unit == "ns") return 1e9;
  fail(ErrorKind::InvalidArgument, "'{}' is no unit of time: use s, ms, us or ns", unit);
}

}  // namespace

Checked check(bool holds, std::string_view what) {
  if (!holds) fail(ErrorKind::Internal, "wrong result: {}", what);
  return {};
}

Checked check_close(std::span<const float> actual, std::span<const float> expected, double tolerance,
                    std::string_view what) {
  if (actual.size() != expected.size()) {
    return check(false, fmt::format("{} has {} elements, not {}", what, actual.size(), expected.size()));
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool close = std::isfinite(expected[i]) &&
                       std::abs(actual[i] - expected[i]) <= tolerance * std::max(1.0F, std::abs(expected[i]));
    if (!close && actual[i] != expected[i]) {
      return check(false, fmt::format("{}[{}] is {}, not {}", what, i, actual[i], expected[i]));
    }
  }
  return check(!actual.empty(), fmt::format("{} has no elements", what));
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double time_alone(const std::function<void()>& work, Effort effort) {
  const auto nothing = [] {};
  return time_in_turn(work, nothing, effort).ours;
}

Timing time_in_turn(const std::function<void()>& ours, const std::function<void()>& peer, Effort effort) {
  validate(effort);
  return measure_in_turn(timed(ours, effort.calls), timed(peer, effort.calls), {.rounds = effort.rounds});
}

Timing measure_in_turn(const std::function<double()>& ours, const std::function<double()>& peer, Effort effort) {
  validate(effort);
  const auto sample = [&](const std::function<double()>& side) {
    double total = 0;
    for (int call = 0; call < effort.calls; ++call) total += side();
    return total / effort.calls;
  };
  sample(ours);
  sample(peer);
  std::vector<double> our_samples;
  std::vector<double> peer_samples;
  for (int round = 0; round < effort.rounds; ++round) {
    our_samples.push_back(sample(ours));
    peer_samples.push_back(sample(peer));
  }
  return {.ours = median(our_samples), .peer = median(peer_samples)};
}

std::optional<double> Row::ratio() const { return peer ? std::optional(ours / *peer) : std::nullopt; }

std::optional<bool> Row::met() const {
  if (target.bound == Target::Bound::None) return std::nullopt;
  const double figure = ratio().value_or(ours);
  return target.bound == Target::Bound::AtLeast ? figure >= target.value : figure <= target.value;
}

Row rate(std::string work, std::string peer_name, Timing timing, double amount, std::string unit, Target target) {
  return {std::move(work), amount / timing.ours, amount / timing.peer, std::move(peer_name), std::move(unit), target};
}

Row duration(std::string work, std::string peer_name, Timing timing, std::string unit, Target target) {
  const double scale = per_second(unit);
  return {std::move(work), timing.ours * scale, timing.peer * scale, std::move(peer_name), std::move(unit), target};
}

Row duration(std::string work, double seconds, std::string unit, Target target) {
  const double scale = per_second(unit);
  return {.work = std::move(work), .ours = seconds * scale, .unit = std::move(unit), .target = target};
}

}  // namespace cubelet::bench
