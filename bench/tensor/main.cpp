// The four programs of examples/workloads and some small operations, beside PyTorch, on the best device.
#include <fmt/format.h>

#include <cubelet/tensor.hpp>

#include <cstdlib>
#include <thread>

#include "support/harness.hpp"
#include "torch_process.hpp"
#include "workloads/chain.hpp"
#include "workloads/images.hpp"
#include "workloads/monte_carlo.hpp"
#include "workloads/overlap.hpp"

using namespace cubelet;

namespace {

/// A way to run PyTorch, and how many times as fast we want to be.
struct Rival {
  std::string mode;
  bench::Target target = {};
  bench::Target first_call = {};
};

class Contest {
 public:
  explicit Contest(bench::Report& report)
      : report_(report), device_(Device::best()), torch_(is_gpu() ? "cuda" : "cpu") {
    report.note("on " + device_.properties().name);
    report.note(torch_.version().value_or("PyTorch did not start. Name a Python that has it in CUBELET_BENCH_PYTHON."));
  }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] bool is_gpu() const { return device_.properties().backend != "cpu"; }

  /// `request` names the same work to the peer, and `make` gives one of the examples.
  template <class Make>
  void workload(const std::string& name, const std::string& request, const std::vector<Rival>& rivals, Make make) {
    if (!report_.wants(name)) return;
    const auto example = make();
    Tensor result;
    const double first = bench::seconds_of([&] { synchronize(result = example.run()); });
    const bench::Checked checked = bench::check(example.is_right(std::exchange(result, {})), name);
    const auto work = [&] { synchronize(example.run()); };
    report_.add(checked, bench::duration(name + ", first call", first, "ms"));
    for (const auto& [mode, target, first_call] : rivals) {
      const std::string asked = fmt::format("{} {}", mode, request);
      const std::optional<bench::Timing> timing = take_turns(work, asked);
      if (!timing) {
        report_.add(checked, bench::duration(name, bench::time_alone(work, kEffort), "ms"));
        return;
      }
      report_.add(checked, bench::rate(name, "PyTorch " + mode, *timing, 1, "calls/s", target));
      if (mode != "compiled") continue;
      const bench::Timing firsts{first, torch_.ask(asked).value_or(bench::TorchProcess::Answer()).first_call};
      report_.add(checked, bench::duration(name + ", first call", "PyTorch " + mode, firsts, "ms", first_call));
    }
  }

  /// The whole time of an operation on two small matrices of ones, with its launch.
  template <class Operation>
  void small(const std::string& name, const std::string& peer, float expected, Operation operation) {
    constexpr int kCalls = 2000;
    if (!report_.wants(name)) return;
    const Tensor x = ones(device_, {kSmallSide, kSmallSide});
    evaluate(x);
    const bench::Checked checked = bench::check(operation(x).template download<float>().back() == expected, name);
    const auto work = [&] {
      for (int call = 0; call < kCalls; ++call) evaluate(operation(x));
      device_.sync();
    };
    const std::optional<bench::Timing> timing =
        take_turns(work, fmt::format("eager {} {} {}", peer, kSmallSide, kCalls));
    report_.add(checked,
                timing ? bench::duration(name, "PyTorch eager", {timing->ours / kCalls, timing->peer / kCalls}, "us")
                       : bench::duration(name, bench::time_alone(work, kEffort) / kCalls, "us"));
  }

  static constexpr int kSmallSide = 4;

 private:
  static constexpr bench::Effort kEffort{.rounds = 5};

  /// Nothing if PyTorch cannot do the work. The threads of either side spin for a while when they are done, so each
  /// waits for those of the other to sleep.
  std::optional<bench::Timing> take_turns(const std::function<void()>& work, const std::string& request) {
    constexpr std::chrono::milliseconds kRest(30);
    if (!torch_.ask(request)) return std::nullopt;
    const auto ours = [&] {
      if (!is_gpu()) std::this_thread::sleep_for(kRest);
      return bench::seconds_of(work);
    };
    const auto peers = [&] {
      if (!is_gpu()) std::this_thread::sleep_for(kRest);
      const std::optional<bench::TorchProcess::Answer> answer = torch_.ask(request);
      bench::check(answer.has_value(), "an answer from PyTorch");
      return answer->later_call;
    };
    return bench::measure_in_turn(ours, peers, kEffort);
  }

  bench::Report& report_;
  Device device_;
  bench::TorchProcess torch_;
};

void measure(bench::Report& report) {
  Contest contest(report);
  const Device& device = contest.device();
  const bool is_gpu = contest.is_gpu();
  const std::vector<Rival> fusing =
      is_gpu ? std::vector<Rival>{{"eager"}, {"compiled", bench::at_least(1), bench::at_most(0.2)}}
             : std::vector<Rival>{{"eager", bench::at_least(3)}};

  const std::int64_t count = is_gpu ? 1 << 28 : 1 << 24;
  contest.workload("chain", fmt::format("chain {}", count), fusing, [&] { return example::Chain(device, count); });

  const Dims shape{is_gpu ? 16 : 4, 2160, 3840};
  contest.workload("images", fmt::format("images {}", fmt::join(shape, " ")), fusing,
                   [&] { return example::Images(device, shape); });

  constexpr int kDays = 256;
  const std::int64_t paths = is_gpu ? 5'000'000 : 250'000;
  contest.workload("monte carlo", fmt::format("monte_carlo {} {}", paths, kDays), fusing,
                   [&] { return example::MonteCarlo(device, paths, kDays); });

  const auto overlap = [&](int bond, bench::Target target) {
    constexpr int kSites = 100;
    contest.workload(fmt::format("overlap, bond {}", bond), fmt::format("overlap {} {}", bond, kSites),
                     {{"eager", target}}, [&] { return example::Overlap(device, bond, kSites); });
  };
  overlap(64, is_gpu ? bench::at_least(1.5) : bench::Target());
  if (is_gpu) overlap(512, bench::at_least(0.85));

  contest.small("small addition", "add", 2, [](const Tensor& x) { return x + x; });
  contest.small("small matmul", "matmul", Contest::kSmallSide, [](const Tensor& x) { return matmul(x, x); });
}

}  // namespace

int main(int argc, char** argv) {
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // NVRTC has a cache of its own, and a first call is to compile.
  return bench::run("tensor", argc, argv, measure);
}
