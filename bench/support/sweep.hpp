// For benchmarks of many rows, which can also time the plans that a heuristic passes over.
#pragma once

#include <cubelet/runtime/settings.hpp>

#include "support/ptxas.hpp"

namespace cubelet::bench {

/// Keeps a row or a plan that fails from keeping the others from being timed.
class Failures {
 public:
  explicit Failures(Report& report) : report_(report) {}

  /// Runs `work`, and notes it under `name` if it throws.
  void attempt(const std::string& name, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      report_.note("FAILED: " + name + ": " + error.what());
      ++count_;
    }
  }
  /// Fails the benchmark if any did.
  void require_none() const { check(count_ == 0, std::to_string(count_) + " of the rows or plans above"); }

 private:
  Report& report_;
  int count_ = 0;
};

enum class Mode : std::uint8_t { Rows, Sweep };

/// `run`, with `--sweep` on the command line too. A sweep compiles plans that would never be picked, so only rows are
/// held to `with_clean_kernels`. They are hundreds, so it keeps them in the disk cache.
inline int run_or_sweep(std::string_view name, int argc, const char* const* argv,
                        const std::function<void(Report&, Mode)>& measure) {
  std::vector<const char*> words(argv, argv + argc);
  const Mode mode = std::erase(words, std::string_view("--sweep")) > 0 ? Mode::Sweep : Mode::Rows;
  const std::function<void(Report&)> body = [&](Report& report) {
    if (mode == Mode::Sweep) configure({});
    measure(report, mode);
  };
  return run(name, static_cast<int>(words.size()), words.data(), mode == Mode::Sweep ? body : with_clean_kernels(body));
}

}  // namespace cubelet::bench
