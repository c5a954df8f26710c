// The pool, on the best device: what an allocation costs, and how much it reserves beyond what is used.
#include <cubelet/cubelet.hpp>

#include <cmath>
#include <random>

#include "support/harness.hpp"

namespace cubelet::bench {
namespace {

using Bytes = Buffer<std::uint8_t>;

/// Buffers whose sizes are spread evenly over the powers of two. Each new one takes the place of a random one.
struct Mix {
  const char* name;
  std::size_t live;
  double least_power;
  double most_power;
};

void measure_speed(Report& report, const Device& device) {
  constexpr int kCalls = 100'000;
  for (const std::size_t bytes : {4096, 64 << 20}) {
    const auto many = [&] {
      for (int call = 0; call < kCalls; ++call) std::ignore = device.empty<std::uint8_t>(bytes);
    };
    const double seconds = time_alone(many) / kCalls;
    report.add(check(device.stats().used_bytes == 0, "the pool's count"),
               duration("allocate and free " + std::to_string(bytes) + " bytes", seconds, "ns", at_most(200)));
  }
}

void measure_mix(Report& report, const Device& device, const Mix& mix) {
  constexpr std::size_t kAllocations = 1'000'000;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> power(mix.least_power, mix.most_power);
  std::vector<std::pair<std::size_t, std::size_t>> steps(kAllocations);
  for (auto& step : steps) step = {random() % mix.live, static_cast<std::size_t>(std::exp2(power(random)))};

  device.trim();
  device.reset_stats();
  std::vector<Bytes> live(mix.live);
  const double seconds = seconds_of([&] {
    for (const auto& [slot, bytes] : steps) live[slot] = device.empty<std::uint8_t>(bytes);
  });
  live.clear();
  const Stats stats = device.stats();
  const Checked checked = check(stats.used_bytes == 0, "the pool's count");
  const std::string name = std::string("a million of ") + mix.name;
  report.add(checked, {.work = name + ", reserved",
                       .ours = static_cast<double>(stats.peak_reserved_bytes) / 1e6,
                       .peer = static_cast<double>(stats.peak_used_bytes) / 1e6,
                       .peer_name = "peak in use",
                       .unit = "MB",
                       .target = at_most(1.3)});
  report.add(checked, duration(name + ", each", seconds / kAllocations, "ns"));
}

void run_all(Report& report) {
  const Device device = Device::best();
  report.note("On " + device.properties().backend + ": " + device.properties().name + ".");
  if (report.wants("allocate and free")) measure_speed(report, device);
  if (!report.wants("a million")) return;
  for (const Mix& mix : {Mix{"64 B to 1 MiB", 10'000, 6, 20}, Mix{"64 B to 16 MiB", 1000, 6, 24},
                         Mix{"4 KiB to 128 MiB", 100, 12, 27}}) {
    measure_mix(report, device, mix);
  }
}

}  // namespace
}  // namespace cubelet::bench

int main(int argc, char** argv) { return cubelet::bench::run("memory", argc, argv, cubelet::bench::run_all); }
