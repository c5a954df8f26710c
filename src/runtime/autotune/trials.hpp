// Runs and times candidates in a sandbox.
//
// The work goes straight to the stream's queue, with a log of its own. So it is in no count and no trace, its prints
// are not shown, and its failed assertions cannot be mixed up with anyone else's.
#pragma once

#include "runtime/autotune/sandbox.hpp"

namespace cubelet::autotune {

/// The outcome of one trial.
struct Sample {
  std::optional<Error> failure = {};
  int repeats = 1;
  double seconds = 0;        // Of one of the repeats.
  double total_seconds = 0;  // Of all, with their preparation.
};

/// Waits for the current stream's work, and throws its failure.
void finish_earlier_work(detail::DeviceState& device);

class Trials {
 public:
  /// `copy` is the sandbox's, and `prelude` is in it too.
  Trials(const detail::TunedCall& call, const Sandbox& sandbox, const Sandbox::Copy& copy, const Rehearsal& prelude);

  /// Runs a candidate up to `repeats` times in a row, each on a fresh copy, and waits. `copy` has the first's results.
  /// It throws only what is not the candidate's to answer for, or ends all use of the device.
  Sample run(std::size_t candidate, int repeats);

 private:
  struct Script;
  using Visit = detail::Callback<void, const runtime::GraphNode&>;

  void add_run(Script& script, const Rehearsal& rehearsal, const Sandbox::Copy& copy);
  Script prepare(const Rehearsal& rehearsal, int repeats);
  Sample attempt(Script& script);
  Sample measure(Script& script);
  void for_each_node(Commands& commands, Visit visit);
  std::unique_ptr<runtime::NativeGraph> make_graph(Commands& commands);
  [[nodiscard]] runtime::Range log(std::uint64_t words) const;
  std::optional<Error> failed_assertion();

  const detail::TunedCall& call_;
  detail::DeviceState& device_;
  runtime::CommandQueue& queue_;
  const Sandbox& sandbox_;
  const Sandbox::Copy& copy_;
  const Rehearsal& prelude_;

  std::unique_ptr<runtime::Allocation> log_;                     // Null until a kernel needs it.
  std::vector<std::shared_ptr<const runtime::LogSites>> sites_;  // The log numbers them in this order, from 1.
};

}  // namespace cubelet::autotune
