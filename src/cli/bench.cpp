// `cubelet bench`: how near a device comes to its limits, with kernels that anyone could write.
#include <cubelet/cubelet.hpp>

#include <algorithm>
#include <chrono>
#include <limits>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "ir/fail.hpp"

namespace cubelet::cli {
namespace {

constexpr std::uint64_t kMebibyte = std::uint64_t{1} << 20U;

/// Enough to fill the device and to spill out of its caches, and little enough for one in software.
struct Scale {
  std::uint64_t bytes;
  std::size_t units;
};

Scale scale_of(const DeviceProperties& device) {
  if (device.backend == "check") return {kMebibyte / 16, 256};
  if (device.kind == DeviceKind::Software) return {16 * kMebibyte, 4096};
  std::uint64_t bytes =
      std::min((device.kind == DeviceKind::DiscreteGpu ? 1024 : 256) * kMebibyte, device.max_binding_bytes);
  if (device.memory_bytes > 0) bytes = std::min(bytes, device.memory_bytes / 16);
  const bool is_cpu = device.kind == DeviceKind::Cpu;
  return {bytes / kMebibyte * kMebibyte, is_cpu ? std::size_t{8192} * device.processors : std::size_t{1} << 20U};
}

double seconds_for(const Device& device, int repeats, detail::Callback<> work) {
  const auto start = std::chrono::steady_clock::now();
  for (int repeat = 0; repeat < repeats; ++repeat) work();
  device.sync();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The time of one call of `work`, from the fastest of several runs that are long enough to hide the wait at their end.
double best_seconds(const Device& device, detail::Callback<> work) {
  constexpr double kRunSeconds = 0.025;
  constexpr int kRuns = 5;
  seconds_for(device, 1, work);  // It compiles, and touches the memory.
  int repeats = 1;
  while (seconds_for(device, repeats, work) < kRunSeconds) repeats *= 2;
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kRuns; ++run) best = std::min(best, seconds_for(device, repeats, work));
  return best / repeats;
}

template <class T>
void require_last(const Buffer<T>& buffer, T expected, std::string_view work) {
  const T found = buffer.slice(buffer.size() - 1, 1).download()[0];
  if (found != expected) fail(ErrorKind::Device, "the {} gave {}, and not {}", work, found, expected);
}

/// Bytes read and written in a second.
double measure_memory(const Device& device, Scale scale) {
  const Kernel copy("bench_copy",
                    [](In<Vector<float>> x, Out<Vector<float>> y) { y[absolute_pos()] = x[absolute_pos()]; });
  const int width = device.properties().kind == DeviceKind::Cpu ? 1 : 4;
  const Buffer<float> x = device.empty<float>(scale.bytes / sizeof(float));
  const Buffer<float> y = device.zeros<float>(x.size());
  x.fill(3);
  const double seconds = best_seconds(
      device, [&] { device.launch(copy, Grid::cover(x.size() / width), x.vectorized(width), y.vectorized(width)); });
  require_last(y, 3.0F, "copy");
  return 2 * static_cast<double>(scale.bytes) / seconds;
}

/// Bytes a second from pinned memory, and to it.
std::pair<double, double> measure_transfers(const Device& device, Scale scale) {
  const HostBuffer<float> host = device.host_buffer<float>(std::min(scale.bytes, 128 * kMebibyte) / sizeof(float));
  const Buffer<float> buffer = device.empty<float>(host.size());
  std::fill(host.begin(), host.end(), 5.0F);
  const double up = best_seconds(device, [&] { buffer.upload_async(host); });
  host[host.size() - 1] = 0;
  const double down = best_seconds(device, [&] { buffer.download_async(host); });
  if (host[host.size() - 1] != 5) fail(ErrorKind::Device, "a download did not give what was uploaded");
  const auto bytes = static_cast<double>(buffer.size_bytes());
  return {bytes / up, bytes / down};
}

/// Operations a second, of which a fused multiply-add has two.
template <class T>
double measure_arithmetic(const Device& device, Scale scale) {
  // Enough independent chains to hide the latency of two pipes, in no more than AVX2's registers.
  static constexpr int kChains = 48 / sizeof(T);
  static constexpr int kSteps = 16;
  constexpr unsigned kMostTurns = 1024;  // The sums stay exact in f32.
  constexpr double kLaunchSeconds = 0.002;

  const Kernel chains("bench_fma", [](Out<T> sums, Value<T> factor, Value<T> addend, U32 turns) {
    const Value<T> first = cast<T>(absolute_pos() % 2);  // Otherwise one unit could compute for all.
    std::array<Value<T>, kChains> values;
    for (int chain = 0; chain < kChains; ++chain) values[chain] = first + chain;
    for ([[maybe_unused]] U32 turn : range(turns)) {
      for (int step = 0; step < kSteps; ++step) {
        for (Value<T>& value : values) value = fma(value, factor, addend);
      }
    }
    Value<T> sum = 0;
    for (const Value<T>& value : values) sum += value;
    sums[absolute_pos()] = sum;
  });
  const Buffer<T> sums = device.zeros<T>(scale.units);
  unsigned turns = 1;
  const auto launch = [&] { device.launch(chains, Grid::cover(scale.units), sums, 1, 1, turns); };
  seconds_for(device, 1, launch);
  const auto is_brief = [&] {
    return std::min(seconds_for(device, 1, launch), seconds_for(device, 1, launch)) < kLaunchSeconds;
  };
  while (turns < kMostTurns && is_brief()) turns *= 2;

  const double seconds = best_seconds(device, launch);
  const double steps = static_cast<double>(kChains) * kSteps * turns;
  require_last(sums, static_cast<T>(steps + kChains * (kChains + 1) / 2.0), "sum of multiply-adds");
  return 2 * steps * static_cast<double>(scale.units) / seconds;
}

/// Seconds for a launch among many, and for one that is waited for.
std::pair<double, double> measure_launches(const Device& device) {
  const Kernel tiny("bench_tiny", [](Out<int> y) { y[0] = 7; });
  const Buffer<int> y = device.zeros<int>(1);
  const auto launch = [&] { device.launch(tiny, Grid{.cubes = 1, .units = 1}, y); };
  const double queued = best_seconds(device, launch);
  const double waited = best_seconds(device, [&] {
    launch();
    device.sync();
  });
  require_last(y, 7, "tiny kernel");
  return {queued, waited};
}

struct Figure {
  const char* field;
  const char* label;
  const char* unit;
  double per_unit;
  std::optional<double> value;
};

std::vector<Figure> measure(const Device& device) {
  const Scale scale = scale_of(device.properties());
  const double memory = measure_memory(device, scale);
  device.trim();
  const auto [up, down] = measure_transfers(device, scale);
  const double f32 = measure_arithmetic<float>(device, scale);
  std::optional<double> f64;
  if (device.properties().has_f64) f64 = measure_arithmetic<double>(device, scale);
  const auto [queued, waited] = measure_launches(device);
  return {{"/memory_bytes_per_second", "memory bandwidth", "GB/s", 1e9, memory},
          {"/upload_bytes_per_second", "upload", "GB/s", 1e9, up},
          {"/download_bytes_per_second", "download", "GB/s", 1e9, down},
          {"/f32_flops", "f32", "GFLOP/s", 1e9, f32},
          {"/f64_flops", "f64", "GFLOP/s", 1e9, f64},
          {"/launch_seconds", "launch", "us", 1e-6, queued},
          {"/launch_and_sync_seconds", "launch and sync", "us", 1e-6, waited}};
}

}  // namespace

void show_speeds(const std::string& name, Format format) {
  const Device device = name.empty() ? Device::best() : Device::open(name);
  const DeviceProperties& properties = device.properties();
  const std::vector<Figure> figures = measure(device);

  if (format == Format::Json) {
    std::vector<JsonField> fields{{"/backend", properties.backend}, {"/name", properties.name}};
    fields.reserve(fields.size() + figures.size());
    for (const Figure& figure : figures) fields.push_back({figure.field, figure.value ? *figure.value : JsonValue()});
    return print_json(fields);
  }
  fmt::print("{}: {}\n", properties.backend, properties.name);
  for (const Figure& figure : figures) {
    if (!figure.value) continue;
    const double value = *figure.value / figure.per_unit;
    const int decimals = value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3;
    fmt::print("  {:<17}{:>8.{}f} {}\n", figure.label, value, decimals, figure.unit);
  }
}

}  // namespace cubelet::cli
