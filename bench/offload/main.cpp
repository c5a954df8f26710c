// Times work whose data starts and ends on the host: under the offload policy, and placed by hand on either device.
#include <fmt/core.h>

#include <cubelet/tensor.hpp>

#include "support/harness.hpp"

namespace {

using namespace cubelet;

struct Workload {
  const char* name;
  Tensor (*run)(Tensor);
};

Tensor scale(Tensor x) { return std::move(x) * 2 + 1; }

Tensor series(Tensor x) { return mean(tanh(sin(x) * exp(-x) + cos(x * x)) + log1p(x)); }

/// Each turn is cheap and needs the one before, so that only their number pays for a transfer.
Tensor relax(Tensor x) {
  constexpr int kTurns = 200;
  for (int turn = 0; turn < kTurns; ++turn) {
    x = std::move(x) * 0.99 + 0.01;
    evaluate(x);
  }
  return x;
}

void compare(bench::Report& report, const Workload& workload, int power, const Offload& offload, const Device& gpu) {
  constexpr int kLeastPowerAlone = 20;  // A smaller call is too short to time by itself.
  constexpr int kMostCallsPower = 5;
  const std::string name = fmt::format("{}, 2^{}", workload.name, power);
  if (!report.wants(name)) return;
  static const Device cpu = Device::open("cpu");
  const Tensor here = linspace(cpu, 0, 1, std::int64_t{1} << power);
  const Tensor governed = to_device(here, offload.device());
  // Asking for the memory tells the policy that the host may have changed it, so that each run uploads, as by hand.
  const auto changed = [](Tensor x) {
    (void)packed_memory(x, detail::Intent::Write);
    return x;
  };
  const auto placed = [&] { return workload.run(changed(governed)); };
  const auto on_cpu = [&] { return workload.run(changed(here)); };
  const auto on_gpu = [&] { return to_device(workload.run(to_device(changed(here), gpu)), cpu); };
  const auto on_host = [](const auto& run) { return [&] { (void)run().array(); }; };

  const bench::Checked checked = bench::check_close(placed().download<float>(), on_cpu().download<float>(), 1e-4, name);
  const bench::Effort effort{.rounds = 9, .calls = 1 << std::clamp(kLeastPowerAlone - power, 0, kMostCallsPower)};
  const bench::Timing by_hand = bench::time_in_turn(on_host(on_cpu), on_host(on_gpu), effort);
  const bool cpu_wins = by_hand.ours < by_hand.peer;
  const bench::Timing timing = cpu_wins ? bench::time_in_turn(on_host(placed), on_host(on_cpu), effort)
                                        : bench::time_in_turn(on_host(placed), on_host(on_gpu), effort);
  report.add(checked, bench::duration(name, cpu_wins ? "cpu" : "the GPU", timing, "us", bench::at_most(1.2)));
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run("offload", argc, argv, [](bench::Report& report) {
    const Device gpu = report.open(Device::best().properties().backend);
    if (gpu.properties().kind == DeviceKind::Cpu) bench::skip("there is no GPU");
    const Offload offload({.gpu = gpu});
    for (const Workload& workload : {Workload{"scale", scale}, Workload{"series", series}, Workload{"relax", relax}}) {
      for (int power = 8; power <= 26; power += 2) compare(report, workload, power, offload, gpu);
    }
  });
}
