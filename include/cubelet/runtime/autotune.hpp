// Tuner: several ways to do one job, of which each device takes the fastest.
#pragma once

#include <cubelet/lang/detail/callback.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cubelet {

class Device;

/// The power of two at or above `size`, for a `TuningKey` in which sizes that are alike share a choice. 0 stays 0.
constexpr std::uint64_t size_bucket(std::uint64_t size) {
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 63U;
  return size == 0 ? 0 : std::bit_ceil(size < kLargest ? size : kLargest);
}

/// Up to 16 integers, bools and enums, such as `{dtype, size_bucket(rows)}`. Calls with equal keys share a choice.
class TuningKey {
 public:
  template <class... Values>
    requires((std::is_integral_v<Values> || std::is_enum_v<Values>) && ...)
  constexpr TuningKey(Values... values) : values_{static_cast<std::uint64_t>(values)...}, size_(sizeof...(Values)) {
    static_assert(sizeof...(Values) <= kCapacity, "a TuningKey has at most 16 values: pack some into one");
  }

  friend constexpr std::span<const std::uint64_t> values_of(const TuningKey& key) {
    return {key.values_.data(), key.size_};
  }

 private:
  static constexpr std::size_t kCapacity = 16;

  std::array<std::uint64_t, kCapacity> values_;
  std::size_t size_;
};

/// For `Autotune::Check`: two floats agree if they are within `absolute`, plus `relative` times the larger magnitude.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// How a candidate did in its trials.
struct TuningResult {
  std::string candidate;
  std::optional<double> seconds = {};  ///< The device's time for one run; nothing if it was skipped.
  std::string why_skipped = {};
};

namespace detail {

class TunerState;

/// Owns a callable that takes a device and a tuner's arguments, or is empty.
template <class Result, class... Parameters>
class TunerFunction {
 public:
  TunerFunction() = default;
  template <class Function>
    requires std::is_invocable_r_v<Result, const Function&, const Device&, const Parameters&...>
  TunerFunction(Function function)
      : callable_(std::make_shared<const Function>(std::move(function))),
        call_([](const void* callable, const Device& device, const Parameters&... arguments) {
          using Given = std::invoke_result_t<const Function&, const Device&, const Parameters&...>;
          static_assert(!std::is_same_v<Given, std::string>, "a heuristic returns a name that outlives it: a literal");
          return static_cast<Result>((*static_cast<const Function*>(callable))(device, arguments...));
        }) {}

  explicit operator bool() const { return call_ != nullptr; }
  Result operator()(const Device& device, const Parameters&... arguments) const {
    return call_(callable_.get(), device, arguments...);
  }

 private:
  std::shared_ptr<const void> callable_;
  Result (*call_)(const void*, const Device&, const Parameters&...) = nullptr;
};

/// A call of a tuner, with its arguments bound. Candidates go by their numbers.
struct TunedCall {
  TunerState& tuner;
  const Device& device;
  const TuningKey& key;
  Callback<void, std::size_t> run;
  Callback<bool, std::size_t> applies;
  Callback<std::string_view> heuristic;
  Callback<std::optional<Tolerance>> tolerance;
};

std::shared_ptr<TunerState> make_tuner(std::string name);
void add_candidate(TunerState& tuner, const std::string& name, bool has_function);
void run_tuned(const TunedCall& call);
std::vector<TuningResult> results_of(const TunerState& tuner, const Device& device, const TuningKey& key);

}  // namespace detail

/// A cheap handle to named candidates for one job, and to the choices made among them. Any thread may use it. Keep it,
/// as you keep a `Kernel`. Each of its functions is called with the device and then the arguments of `run`.
template <class... Parameters>
class Tuner {
  template <class Result>
  using Function = detail::TunerFunction<Result, Parameters...>;

 public:
  /// One way to do the job.
  struct Candidate {
    // A constructor, since g++ 12 crashes on a default member here.
    Candidate(std::string name, Function<void> run, Function<bool> applies = {})
        : name(std::move(name)), run(std::move(run)), applies(std::move(applies)) {}

    std::string name;
    /// Gives the device its work, as within `Device::capture`. It may be called many times, and keeps nothing.
    Function<void> run;
    /// Whether it can take these arguments. By default it always can.
    Function<bool> applies;
  };

  /// `heuristic` names the candidate to run when there are no timings; by default it is the first that applies.
  /// `tolerance` says how far the candidates' floats may differ; by default it follows from their type.
  /// Throws if two candidates have one name.
  Tuner(std::string name, std::vector<Candidate> candidates, Function<std::string_view> heuristic = {},
        Function<Tolerance> tolerance = {})
      : state_(detail::make_tuner(std::move(name))),
        candidates_(std::make_shared<const std::vector<Candidate>>(std::move(candidates))),
        heuristic_(std::move(heuristic)),
        tolerance_(std::move(tolerance)) {
    for (const Candidate& each : *candidates_) detail::add_candidate(*state_, each.name, static_cast<bool>(each.run));
  }

  // There is no move, so that no handle is ever empty.
  Tuner(const Tuner&) = default;
  Tuner& operator=(const Tuner&) = default;

  /// Runs the fastest candidate, once. If `key` is new on this device and has no stored result, it first waits for the
  /// current stream and times the candidates, on copies of what they write.
  void run(const Device& device, const TuningKey& key, const Parameters&... arguments) const {
    const std::vector<Candidate>& candidates = *candidates_;
    const auto run_one = [&](std::size_t number) { candidates[number].run(device, arguments...); };
    const auto applies = [&](std::size_t number) {
      return !candidates[number].applies || candidates[number].applies(device, arguments...);
    };
    const auto heuristic = [&] { return heuristic_ ? heuristic_(device, arguments...) : std::string_view(); };
    const auto tolerance = [&] { return tolerance_ ? std::optional(tolerance_(device, arguments...)) : std::nullopt; };
    detail::run_tuned({*state_, device, key, run_one, applies, heuristic, tolerance});
  }

  /// Every candidate, with the winner first; or none, if `run` has not yet timed this key or found it stored.
  [[nodiscard]] std::vector<TuningResult> results(const Device& device, const TuningKey& key) const {
    return detail::results_of(*state_, device, key);
  }

 private:
  std::shared_ptr<detail::TunerState> state_;
  std::shared_ptr<const std::vector<Candidate>> candidates_;
  Function<std::string_view> heuristic_;
  Function<Tolerance> tolerance_;
};

}  // namespace cubelet
