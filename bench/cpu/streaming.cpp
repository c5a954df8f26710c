// Elementwise kernels, written for scalars and with bounds checks on, and what a launch costs.
#include <cubelet/cubelet.hpp>

#include <cstring>
#include <thread>

#include "benchmarks.hpp"
#include "support/kernels.hpp"
#include "support/references.hpp"

namespace cubelet::bench {
namespace {

constexpr std::size_t kCount = std::size_t{1} << 26U;
constexpr double kGigabytes = 2.0 * kCount * sizeof(float) / 1e9;

using Map = Kernel<void(In<float>, Out<float>)>;

Map make_scale() {
  return {"scale", [](In<float> x, Out<float> y) { y[absolute_pos()] = 2 * x[absolute_pos()]; }};
}

void smooth(In<float> x, Out<float> y) {
  const Index i = absolute_pos();
  y[i] = 0.25 * x[i - 1] + 0.5 * x[i] + 0.25 * x[i + 1];
}

Checked check_smooth(std::span<const float> x, std::span<const float> y) {
  std::vector<float> expected(x.size());
  const auto at = [&](std::size_t i) { return i < x.size() ? x[i] : 0; };
  for (std::size_t i = 0; i < x.size(); ++i) expected[i] = 0.25F * at(i - 1) + 0.5F * at(i) + 0.25F * at(i + 1);
  return check_close(y, expected, 1e-6, "1-D stencil");
}

/// One `memcpy` for each thread, since the C library's is at its best on a block that is larger than the caches.
void copy_on_threads(std::span<const float> source, std::span<float> target, int threads) {
  const auto copy_part = [&](std::size_t part) {
    const std::size_t first = source.size() * part / threads;
    const std::size_t end = source.size() * (part + 1) / threads;
    std::memcpy(&target[first], &source[first], (end - first) * sizeof(float));
  };
  std::vector<std::jthread> others;
  for (int part = 1; part < threads; ++part) others.emplace_back(copy_part, part);
  copy_part(0);
}

}  // namespace

void measure_latency(Report& report, const Device& device) {
  const Buffer<float> x = device.upload(std::vector<float>(64, 3));
  const Buffer<float> y = device.zeros<float>(x.size());
  const Map scale = make_scale();
  const auto run = [&](const Map& kernel) {
    device.launch(kernel, Grid::cover(x.size()), x, y);
    device.sync();
  };
  const double first = seconds_of([&] { run(scale); });
  const Checked checked = check(y.download() == std::vector<float>(x.size(), 6), "scale");
  if (report.wants("first launch")) {
    report.add(checked, duration("first launch of a process", first, "ms", at_most(50)));
    report.add(checked,
               duration("first launch of a later kernel", time_alone([&] { run(make_scale()); }), "ms", at_most(50)));
  }
  if (report.wants("tiny launch")) {
    const double tiny = time_alone([&] { run(scale); }, {.calls = 10'000});
    report.add(checked, duration("tiny launch and sync", tiny, "us", at_most(2)));
  }
}

void measure_streaming(Report& report, const Device& device) {
  const auto measure = [&](const char* work, const Map& kernel, decltype(check_gelu) verify) {
    if (!report.wants(work)) return;
    const Buffer<float> x = device.upload(random_floats(kCount, -4, 4));
    const Buffer<float> y = device.zeros<float>(kCount);
    const auto run = [&] {
      device.launch(kernel, Grid::cover(kCount), x, y);
      device.sync();
    };
    const auto copy = [&] { copy_on_threads(on_host(device, x), on_host(device, y), device.properties().processors); };
    run();
    const Checked checked = verify(on_host(device, x), on_host(device, y));
    report.add(checked, rate(work, "memcpy", time_in_turn(run, copy), kGigabytes, "GB/s", at_least(0.8)));
  };
  measure("gelu, 2^26 f32", {"gelu", gelu_body<float>}, check_gelu);
  measure("1-D stencil, 2^26 f32", {"smooth", smooth}, check_smooth);
}

}  // namespace cubelet::bench
