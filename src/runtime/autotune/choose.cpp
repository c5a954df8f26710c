// Tuning from start to end: survey the candidates, look in the store, compile, try each once, race, and rank.
#include "runtime/autotune/choose.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "runtime/autotune/compare.hpp"
#include "runtime/autotune/race.hpp"
#include "runtime/autotune/stored.hpp"

namespace cubelet::autotune {
namespace {

using detail::TunedCall;

constexpr const char* kDoesNotApply = "it does not apply";

/// Whether another day may bring another outcome, with the same code.
bool may_pass(ErrorKind kind) {
  return kind == ErrorKind::OutOfMemory || kind == ErrorKind::Unavailable || kind == ErrorKind::Device;
}

class Tuning {
 public:
  /// Rehearses each candidate. `prelude` is nothing if there can be no trials.
  Tuning(const TunedCall& call, std::optional<Commands> prelude);

  [[nodiscard]] std::optional<Ranking> find_stored() const {
    return is_checking() ? std::nullopt : load_ranking(call_, code_);
  }
  /// Nothing, if there was no room for trials or no candidate is fit.
  std::optional<Ranking> run_trials();

  [[nodiscard]] bool lacks_room() const { return lacks_room_; }
  [[nodiscard]] std::vector<std::optional<Error>> failures() const;

 private:
  [[nodiscard]] bool is_checking() const { return device_.config.autotune == Autotune::Check; }
  [[nodiscard]] std::size_t count_fit() const;
  void compile();
  std::optional<Sandbox::Copy> allocate(const Sandbox& sandbox) const;
  void try_each_once(Trials& trials, const Sandbox& sandbox, const Sandbox::Copy& copy);
  void require_same(const Access& output, std::size_t first, std::span<const std::byte> expected, std::size_t second,
                    std::span<const std::byte> got) const;
  [[nodiscard]] Ranking rank() const;

  const TunedCall& call_;
  detail::DeviceState& device_;
  Rehearsal prelude_;
  std::vector<Runner> runners_;
  Fingerprints code_;
  runtime::Specializations specializations_;
  std::vector<Access> accesses_;  // The candidates', without the prelude's.
  bool lacks_room_ = false;
};

Tuning::Tuning(const TunedCall& call, std::optional<Commands> prelude)
    : call_(call), device_(state_of(call.device)), runners_(call.tuner.candidates.size()), code_(runners_.size()) {
  if (prelude) prelude_.commands = std::move(*prelude);
  specializations_ = runtime::specializations_of(prelude_.commands);
  for (std::size_t number = 0; number < runners_.size(); ++number) {
    Runner& runner = runners_[number];
    runner.applies = call.applies(number);
    if (!runner.applies) continue;
    Rehearsal rehearsal = rehearse(call, number, prelude ? &prelude_.commands : nullptr);
    runner.failure = rehearsal.failure;
    if (runner.failure) continue;
    add_accesses(rehearsal, accesses_);
    std::vector<std::string>& hashes = code_[number].emplace();
    for (const auto& used : runtime::specializations_of(rehearsal.commands)) {
      hashes.push_back(used->hash);
      if (std::count(specializations_.begin(), specializations_.end(), used) == 0) specializations_.push_back(used);
    }
  }
}

std::optional<Ranking> Tuning::run_trials() {
  if (count_fit() == 0) {
    // A rehearsal holds all of a candidate's temporaries at once, and a real run may not.
    lacks_room_ = !is_checking() && std::any_of(runners_.begin(), runners_.end(), [](const Runner& runner) {
      return runner.failure && runner.failure->kind() == ErrorKind::OutOfMemory;
    });
    return std::nullopt;
  }
  std::vector<Access> accesses = accesses_;
  add_accesses(prelude_, accesses);
  const Sandbox sandbox(device_, std::move(accesses));
  const std::optional<Sandbox::Copy> copy = allocate(sandbox);
  lacks_room_ = !copy;
  if (lacks_room_) return std::nullopt;

  compile();
  finish_earlier_work(device_);
  Trials trials(call_, sandbox, *copy, prelude_);
  try_each_once(trials, sandbox, *copy);
  race(trials, runners_, device_.config.autotune);

  // One that failed in the survey has no code in the stored identity, so its getting well is noticed.
  bool is_lasting = !is_checking();
  for (std::size_t number = 0; number < runners_.size(); ++number) {
    const std::optional<Error>& failure = runners_[number].failure;
    if (!failure || !code_[number]) continue;
    is_lasting &= !may_pass(failure->kind());
    lacks_room_ |= failure->kind() == ErrorKind::OutOfMemory && !is_checking();  // It may fit without the copy.
  }
  if (count_fit() == 0) return std::nullopt;
  ++device_.counters.tunings;
  Ranking ranking = rank();
  if (is_lasting) save_ranking(call_, code_, ranking);
  return ranking;
}

std::size_t Tuning::count_fit() const {
  return std::count_if(runners_.begin(), runners_.end(), [](const Runner& runner) { return runner.is_fit(); });
}

std::vector<std::optional<Error>> Tuning::failures() const {
  std::vector<std::optional<Error>> failures;
  failures.reserve(runners_.size());
  for (const Runner& runner : runners_) failures.push_back(runner.failure);
  return failures;
}

void Tuning::compile() {
  try {
    runtime::build_all(device_, specializations_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): each candidate's trial meets its own failure again.
  }
}

std::optional<Sandbox::Copy> Tuning::allocate(const Sandbox& sandbox) const {
  try {
    return sandbox.allocate();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::OutOfMemory && !is_checking()) return std::nullopt;
    fail(error.kind(), "{} cannot copy the outputs for its trials: {}", call_.tuner.describe(call_.key), error.what());
  }
}

void Tuning::try_each_once(Trials& trials, const Sandbox& sandbox, const Sandbox::Copy& copy) {
  std::optional<std::size_t> first;
  std::vector<std::vector<std::byte>> expected(accesses_.size());
  for (std::size_t number = 0; number < runners_.size(); ++number) {
    Runner& runner = runners_[number];
    if (runner.is_fit()) runner.note(trials.run(number, 1));
    if (!runner.is_fit() || !is_checking()) continue;
    for (std::size_t output = 0; output < accesses_.size(); ++output) {
      if (!accesses_[output].writes) continue;
      std::vector<std::byte> got = sandbox.read(copy, accesses_[output]);
      if (first) {
        require_same(accesses_[output], *first, expected[output], number, got);
      } else {
        expected[output] = std::move(got);
      }
    }
    first = first.value_or(number);
  }
}

void Tuning::require_same(const Access& output, std::size_t first, std::span<const std::byte> expected,
                          std::size_t second, std::span<const std::byte> got) const {
  const detail::Region& region = output.region;
  const auto difference = compare(expected, got, region.dtype, region.element_bytes, call_.tolerance());
  if (!difference) return;
  fail(ErrorKind::KernelFault,
       "candidates '{}' and '{}' of {} differ in {} of the {} {} that {} writes: first in element {}, with {}",
       call_.tuner.candidates[first], call_.tuner.candidates[second], call_.tuner.describe(call_.key),
       difference->count, region.count, region.dtype == DType::None ? "structs" : name_of(region.dtype), output.user,
       difference->first, difference->values);
}

// Those that were skipped may serve another size with the same key, and one that has failed is the last resort.
Ranking Tuning::rank() const {
  Ranking ranking;
  ranking.reserve(runners_.size());
  for (std::uint32_t number = 0; number < runners_.size(); ++number) {
    const Runner& runner = runners_[number];
    ranking.push_back(runner.is_fit() ? Standing{number, runner.seconds}
                                      : Standing{number, {}, runner.failure ? runner.failure->what() : kDoesNotApply});
  }
  const auto place = [&](const Standing& standing) {
    return std::tuple(runners_[standing.candidate].failure.has_value(), !standing.seconds, standing.seconds,
                      standing.candidate);
  };
  std::sort(ranking.begin(), ranking.end(), [&](const Standing& a, const Standing& b) { return place(a) < place(b); });
  return ranking;
}

bool has_rivals(const TunedCall& call) {
  int applying = 0;
  for (std::size_t number = 0; number < call.tuner.candidates.size() && applying < 2; ++number) {
    if (call.applies(number)) ++applying;
  }
  return applying == 2;
}

/// Makes the choice if it can, and gives the candidates' failures if none of them works.
std::vector<std::optional<Error>> tune(const TunedCall& call, Choice& choice, std::optional<Commands> prelude) {
  const bool may_try = prelude.has_value();
  Tuning tuning(call, std::move(prelude));
  std::optional<Ranking> ranking = tuning.find_stored();
  if (!ranking && !may_try) return {};
  if (!ranking) {
    runtime::note_on_host(state_of(call.device).timeline.get(), runtime::Activity::Tune, call.tuner.name,
                          [&] { ranking = tuning.run_trials(); });
  }
  if (ranking) {
    choice.make(std::move(*ranking));
  } else if (tuning.lacks_room()) {
    choice.postpone();
  } else {
    return tuning.failures();
  }
  return {};
}

/// The choices that this thread is making. A tuner that calls itself with the same key must not start on it again.
class Visit {
 public:
  explicit Visit(const Choice& choice) : choice_(choice), outer_(std::exchange(innermost_, this)) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { innermost_ = outer_; }

  [[nodiscard]] bool is_repeated() const {
    const Visit* visit = outer_;
    while (visit != nullptr && &visit->choice_ != &choice_) visit = visit->outer_;
    return visit != nullptr;
  }

 private:
  static inline thread_local const Visit* innermost_ = nullptr;

  const Choice& choice_;
  const Visit* outer_;
};

}  // namespace

const Ranking* choose(const TunedCall& call, Choice& choice) {
  const Visit visit(choice);
  if (visit.is_repeated() || !has_rivals(call) || choice.is_postponed()) return nullptr;
  const detail::DeviceState& device = state_of(call.device);
  std::optional<Commands> prelude = prelude_for(device);
  std::optional<Turn> turn;
  if (prelude && !turn.emplace(choice).is_held()) return nullptr;
  if (const Ranking* made = choice.ranking()) return made;

  std::vector<std::optional<Error>> failures;
  try {
    failures = tune(call, choice, std::move(prelude));
  } catch (const Error&) {
    fail_outer_tuner(device);
    throw;
  }
  if (!failures.empty()) fail_all(call, failures);
  return choice.ranking();
}

void fail_all(const TunedCall& call, std::span<const std::optional<Error>> failures) {
  std::optional<ErrorKind> kind;
  std::string reasons;
  for (std::size_t number = 0; number < failures.size(); ++number) {
    const std::optional<Error>& failure = failures[number];
    if (failure && !kind) kind = failure->kind();
    reasons += fmt::format("\n  '{}': {}", call.tuner.candidates[number], failure ? failure->what() : kDoesNotApply);
  }
  fail(kind.value_or(ErrorKind::Unsupported), "{} has no candidate that can run on {}{}{}",
       call.tuner.describe(call.key), state_of(call.device).describe(), reasons.empty() ? "" : ":", reasons);
}

}  // namespace cubelet::autotune
