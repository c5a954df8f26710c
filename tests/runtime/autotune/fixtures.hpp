// A device whose clock and failures a test decides, and the kernels that the tests of autotune share.
#pragma once

#include <cubelet/cubelet.hpp>
#include <cubelet/runtime/autotune.hpp>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>

#include "runtime/device_access.hpp"
#include "support/backends.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace cubelet::test {

inline std::unique_ptr<runtime::Backend> open_tested_backend() {
  device();  // Which skips the tests if there is none.
  const char* variable = std::getenv("CUBELET_DEVICE");
  const std::string name = variable != nullptr ? variable : "cpu";
  return runtime::open_backend(name.substr(0, name.find('+')));
}

/// The back end under test. A launch takes as many microseconds as the number that its kernel's name ends in, and
/// nothing else takes any. Kernels whose names start with "broken" do not compile.
class StagedBackend : public ForwardingBackend {
 public:
  StagedBackend() : ForwardingBackend(open_tested_backend()) {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    if (traced.name.starts_with("broken")) throw Error(ErrorKind::Compilation, "no code for " + traced.name);
    auto program = ForwardingBackend::compile(traced, options);
    const std::lock_guard lock(mutex_);
    names_[program.get()] = traced.name;
    return program;
  }

  void launch(const runtime::Program& program, const runtime::Dispatch& dispatch) override {
    const std::lock_guard lock(mutex_);
    const std::string& name = names_.at(&program);
    now_ += 1e-6 * std::atof(name.substr(name.rfind(' ') + 1).c_str());
    ++launches[name];
    if (on_launch) on_launch(name, dispatch);
    ForwardingBackend::launch(program, dispatch);
  }

  std::unique_ptr<runtime::Fence> mark(runtime::Timestamp /*timestamp*/) override {
    const std::lock_guard lock(mutex_);
    return std::make_unique<Moment>(now_ += overhead, inner().queue());
  }

  void sync() override {
    ForwardingBackend::sync();
    const std::lock_guard lock(mutex_);
    if (failing_syncs == 0) return;
    --failing_syncs;
    throw Error(ErrorKind::KernelFault, "a staged fault");
  }

  std::map<std::string, int> launches;  // By kernel, with those of trials.
  std::function<void(const std::string&, const runtime::Dispatch&)> on_launch;
  int failing_syncs = 0;
  double overhead = 0;  // Seconds that each fence takes.

 private:
  struct Moment final : runtime::Fence {
    Moment(double time, runtime::CommandQueue& queue) : time(time), queue(queue) {}
    bool is_done() override { return wait(), true; }
    void wait() override { queue.sync(); }
    double seconds_since(Fence& earlier) override { return time - static_cast<Moment&>(earlier).time; }

    double time;
    runtime::CommandQueue& queue;
  };

  std::mutex mutex_;
  std::map<const runtime::Program*, std::string> names_;
  double now_ = 0;
};

/// A new device over a StagedBackend. It has no disk cache unless it is given a folder.
struct Staged {
  explicit Staged(Autotune level = Autotune::Quick, std::optional<std::string> folder = {},
                  std::unique_ptr<StagedBackend> made = std::make_unique<StagedBackend>())
      : backend(*made),
        device(runtime::make_configured_device(std::move(made), {.cache_dir = std::move(folder), .autotune = level})) {}

  StagedBackend& backend;
  Device device;
};

using Ints = Buffer<int>;
using IntTuner = Tuner<Ints>;

/// A candidate that adds `amount` to each element, with a kernel of the candidate's name.
inline IntTuner::Candidate adder(const std::string& name, int amount = 1) {
  const Kernel add(name, [amount](Out<int> y) { y[absolute_pos()] += amount; });
  return {name, [add](const Device& on, const Ints& y) { on.launch(add, Grid::cover(y.size(), 32), y); }};
}

/// The same, which then fails an assertion.
inline IntTuner::Candidate asserter(const std::string& name) {
  const Kernel add(name, [](Out<int> y) {
    y[absolute_pos()] += 1;
    assert_(y[0] < 0, "y starts with a negative");
  });
  return {name, [add](const Device& on, const Ints& y) { on.launch(add, Grid::cover(1, 1), y); }};
}

/// Runs a tuner on `count` zeros, with their bucket as the key, and gives the first element.
inline int run_on_zeros(const IntTuner& tuner, const Device& on, std::size_t count = 8) {
  const Ints y = on.zeros<int>(count);
  tuner.run(on, {size_bucket(count)}, y);
  return y.download()[0];
}

inline std::vector<std::string> order_of(const std::vector<TuningResult>& results) {
  std::vector<std::string> names;
  names.reserve(results.size());
  for (const TuningResult& result : results) names.push_back(result.candidate);
  return names;
}

using Names = std::vector<std::string>;

}  // namespace cubelet::test
