// What all benchmarks share: check a result, time it beside a peer, and report the ratio against a target.
//
//   int main(int argc, char** argv) {
//     return bench::run("cpu", argc, argv, [](bench::Report& report) {
//       const Device device = report.open("cpu");
//       ...
//       const bench::Checked checked = bench::check(y.download() == x_on_host, "copy");
//       const bench::Timing timing = bench::time_in_turn(copy_and_sync, copy_with_memcpy);
//       report.add(checked, bench::rate("copy", "memcpy", timing, gigabytes, "GB/s", bench::at_least(0.8)));
//     });
//   }
#pragma once

#include <cubelet/runtime/device.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cubelet::bench {

/// Proof that a result was right. A row needs one, since the speed of a wrong answer means nothing.
class Checked {
  Checked() = default;
  friend Checked check(bool holds, std::string_view what);
};

/// Fails the benchmark unless `holds`.
Checked check(bool holds, std::string_view what);
/// Fails the benchmark unless each of `actual` is within `tolerance * max(1, |expected|)` of its `expected`.
Checked check_close(std::span<const float> actual, std::span<const float> expected, double tolerance,
                    std::string_view what);

/// The median seconds of one call, on each side.
struct Timing {
  double ours = 0;
  double peer = 0;
};

/// How much to measure. One more round runs first, to warm caches and clocks, and does not count.
struct Effort {
  int rounds = 9;  ///< Samples of each side.
  int calls = 1;   ///< Calls in one sample, for work that is too short for the clock.
};

/// The wall-clock seconds of one call.
double seconds_of(const std::function<void()>& work);
/// The median seconds of work that has no peer.
double time_alone(const std::function<void()>& work, Effort effort = {});
/// Times both sides in turn, so that a change in the machine's load or clock falls on both. Each waits for its device.
Timing time_in_turn(const std::function<void()>& ours, const std::function<void()>& peer, Effort effort = {});
/// The same for sides that time themselves, as with a device's events, and return their seconds.
Timing measure_in_turn(const std::function<double()>& ours, const std::function<double()>& peer, Effort effort = {});

/// A bound on a row's ratio, or on our figure if the row has no peer.
struct Target {
  enum class Bound : std::uint8_t { None, AtLeast, AtMost };
  Bound bound = Bound::None;
  double value = 0;
};
constexpr Target at_least(double value) { return {Target::Bound::AtLeast, value}; }
constexpr Target at_most(double value) { return {Target::Bound::AtMost, value}; }

/// One line of the table. Both figures are in `unit`.
struct Row {
  std::string work;
  double ours = 0;
  std::optional<double> peer;
  std::string peer_name;
  std::string unit;
  Target target;

  /// Our figure over the peer's.
  [[nodiscard]] std::optional<double> ratio() const;
  /// Whether the target is met, if there is one.
  [[nodiscard]] std::optional<bool> met() const;
};

/// A row of `amount` per second, such as gigabytes and "GB/s". A higher ratio is better.
Row rate(std::string work, std::string peer_name, Timing timing, double amount, std::string unit, Target target = {});
/// A row of times in `unit`, which is "s", "ms", "us" or "ns". A lower ratio is better.
Row duration(std::string work, std::string peer_name, Timing timing, std::string unit, Target target = {});
/// The same with no peer. The target is in `unit`.
Row duration(std::string work, double seconds, std::string unit, Target target = {});

/// Ends a benchmark whose device or peer is absent. It says `reason`, and exits 0.
[[noreturn]] void skip(std::string reason);

/// The rows of one run.
class Report {
 public:
  explicit Report(std::vector<std::string> filters) : filters_(std::move(filters)) {}

  /// Opens a device and notes its hardware, or skips the benchmark if it is unavailable.
  Device open(std::string_view name);
  /// Whether `work` is asked for: the command line has a part of its name, or names no work at all.
  [[nodiscard]] bool wants(std::string_view work) const;
  /// Adds a row, and returns it for a mean of several.
  Row add(Checked checked, Row row);
  /// Adds a line of text, such as a peer's version or why a row is missing.
  void note(std::string text) { notes_.push_back(std::move(text)); }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::vector<std::string> filters_;
  std::vector<Row> rows_;
  std::vector<std::string> notes_;
};

/// The whole of a benchmark's `main`, for the command line `[--json PATH] [WORK...]`. It prints the table, and returns
/// 1 if `body` throws, as after a wrong result. A missed target is shown, and is no failure.
int run(std::string_view name, int argc, const char* const* argv, const std::function<void(Report&)>& body);

}  // namespace cubelet::bench
