// A tuned call: finds its ranking, and runs the first candidate in it that can. A known choice allocates nothing.
#include <algorithm>

#include "ir/fail.hpp"
#include "runtime/autotune/choose.hpp"
#include "runtime/autotune/rehearsal.hpp"

namespace cubelet::detail {
namespace {

using autotune::Ranking;

std::size_t pick_by_heuristic(const TunedCall& call) {
  const std::string_view name = call.heuristic();
  if (name.empty()) return 0;
  const std::vector<std::string>& names = call.tuner.candidates;
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail(ErrorKind::InvalidArgument, "the heuristic of tuner '{}' picks '{}', which is none of its candidates",
         call.tuner.name, name);
  }
  return found - names.begin();
}

/// Whether a candidate threw `error` before it had queued a write to the caller's memory. Keeping track of that would
/// slow every call, so this rehearses it to meet the same error again, and says no if it does not.
bool failed_cleanly(const TunedCall& call, std::size_t candidate, const Error& error) {
  const auto is_same = [&](const Error& other) { return std::string_view(other.what()) == error.what(); };
  autotune::Rehearsal rehearsal = autotune::rehearse(call, candidate, nullptr);
  for (runtime::Command& command : rehearsal.commands) {
    try {
      const auto* launch = std::get_if<runtime::RecordedLaunch>(&command);
      if (launch != nullptr) runtime::build(state_of(call.device), *launch->specialization);
    } catch (const Error& other) {
      return is_same(other);
    }
    bool has_written = false;
    for_each_region(command,
                    [&](Region& region, bool writes) { has_written |= writes && rehearsal.is_callers(region); });
    if (has_written) return false;
  }
  return rehearsal.failure && is_same(*rehearsal.failure);
}

/// `order` gives the candidate for each place.
template <class Order>
void run_first_that_can(const TunedCall& call, const DeviceState& device, Order order) {
  const std::size_t count = call.tuner.candidates.size();
  runtime::Recording* const recording = runtime::Recording::of(device);
  const std::ptrdiff_t recorded = recording != nullptr ? std::ssize(recording->commands) : 0;
  std::vector<std::optional<Error>> failures;
  for (std::size_t place = 0; place < count; ++place) {
    const std::size_t candidate = order(place);
    if (!call.applies(candidate)) continue;
    try {
      return call.run(candidate);
    } catch (const Error& error) {
      if (recording != nullptr) {
        recording->commands.erase(recording->commands.begin() + recorded, recording->commands.end());
      } else if (!failed_cleanly(call, candidate, error)) {
        throw;
      }
      failures.resize(count);
      failures[candidate] = error;
    }
  }
  failures.resize(count);
  autotune::fail_all(call, failures);
}

}  // namespace

std::shared_ptr<TunerState> make_tuner(std::string name) { return std::make_shared<TunerState>(std::move(name)); }

void add_candidate(TunerState& tuner, const std::string& name, bool has_function) {
  if (name.empty()) fail(ErrorKind::InvalidArgument, "a candidate of tuner '{}' has no name", tuner.name);
  if (!has_function) fail(ErrorKind::InvalidArgument, "candidate '{}' of tuner '{}' has no function", name, tuner.name);
  if (std::find(tuner.candidates.begin(), tuner.candidates.end(), name) != tuner.candidates.end()) {
    fail(ErrorKind::InvalidArgument, "tuner '{}' has two candidates named '{}'", tuner.name, name);
  }
  tuner.candidates.push_back(name);
}

void run_tuned(const TunedCall& call) {
  const DeviceState& device = state_of(call.device);
  if (device.config.autotune != Autotune::Off) {
    autotune::Choice& choice = call.tuner.choices.find_or_add(device.id, call.key);
    const Ranking* ranking = choice.ranking();
    if (ranking == nullptr) ranking = autotune::choose(call, choice);
    if (ranking != nullptr) {
      return run_first_that_can(call, device, [&](std::size_t place) { return (*ranking)[place].candidate; });
    }
  }
  // The pick, and then the others in their order.
  const std::size_t pick = pick_by_heuristic(call);
  run_first_that_can(call, device, [&](std::size_t place) {
    if (place == 0) return pick;
    return place <= pick ? place - 1 : place;
  });
}

std::vector<TuningResult> results_of(const TunerState& tuner, const Device& device, const TuningKey& key) {
  const autotune::Choice* choice = tuner.choices.find(device.id(), key);
  const Ranking* ranking = choice != nullptr ? choice->ranking() : nullptr;
  if (ranking == nullptr) return {};
  std::vector<TuningResult> results;
  results.reserve(ranking->size());
  for (const autotune::Standing& standing : *ranking) {
    results.push_back({tuner.candidates[standing.candidate], standing.seconds, standing.why_skipped});
  }
  return results;
}

}  // namespace cubelet::detail
