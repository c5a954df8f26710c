// The first launch of a kernel from a warm disk cache, on the device that CUBELET_DEVICE names, which is already open.
#include <fmt/core.h>
#include <unistd.h>

#include <cubelet/cubelet.hpp>

#include <cstdio>
#include <filesystem>

#include "os/os.hpp"
#include "runtime/device_access.hpp"
#include "support/harness.hpp"

namespace cubelet {
namespace {

constexpr unsigned kCount = 256;
constexpr const char* kChildVariable = "CUBELET_BENCH_WARM_CACHE";

std::string device_name() { return os::environment("CUBELET_DEVICE").value_or("cpu"); }

Device open_on(const std::optional<std::string>& cache) {
  return runtime::make_configured_device(runtime::open_backend(device_name()), {.cache_dir = cache});
}

/// The seconds to trace, build, launch and wait. It checks the result, and where the code came from.
double first_launch(const Device& device, int factor, std::uint64_t disk_hits) {
  const Buffer<float> x = device.upload(std::vector<float>(kCount, 2));
  const Buffer<float> y = device.empty<float>(kCount);
  const Kernel fresh{"fresh",
                     [factor](In<float> in, Out<float> out) { out[absolute_pos()] = in[absolute_pos()] * factor + 1; }};
  device.sync();
  device.reset_stats();
  const double seconds = bench::seconds_of([&] {
    device.launch(fresh, Grid::cover(kCount), x, y);
    device.sync();
  });
  bench::check(y.download() == std::vector(kCount, 2.0F * factor + 1), "a first launch");
  bench::check(device.stats().disk_hits == disk_hits, "the number of disk hits");
  return seconds;
}

/// The same in a new process, where nothing has run yet.
double first_launch_of_a_process() {
  const std::string command = fmt::format("/proc/{}/exe", getpid());
  std::FILE* child = popen(command.c_str(), "r");
  double seconds = 0;
  const bool answered = child != nullptr && std::fscanf(child, "%lf", &seconds) == 1;
  bench::check(child != nullptr && pclose(child) == 0 && answered, "a launch in a new process");
  return seconds;
}

struct TemporaryFolder {
  TemporaryFolder() { bench::check(mkdtemp(path.data()) != nullptr, "a temporary folder"); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "cubelet-XXXXXX";
};

void measure(bench::Report& report) {
  constexpr bench::Effort kEffort{.rounds = 15};
  const Device named = report.open(device_name());
  if (!runtime::backend_of(named).toolchain()) bench::skip("this device stores no code");
  const std::string& backend = named.properties().backend;
  const bench::Target target = backend == "cpu" || backend == "cuda" ? bench::at_most(3) : bench::Target{};

  const TemporaryFolder folder;
  const Device device = open_on(folder.path);
  first_launch(device, 2, 0);
  const bench::Checked checked = bench::check(first_launch(device, 2, 1) > 0, "a warm launch");

  int factor = 2;  // Each round has a new constant, so that no cache of the driver's can answer.
  const bench::Timing turns = bench::measure_in_turn([&] { return first_launch(device, factor, 1); },
                                                     [&] { return first_launch(device, ++factor, 0); }, kEffort);
  report.add(checked, bench::duration("first launch, cold cache", turns.peer, "ms"));
  report.add(checked, bench::duration("first launch, warm cache", turns.ours, "ms", target));

  setenv(kChildVariable, folder.path.c_str(), 1);
  const double in_new_process = bench::measure_in_turn(first_launch_of_a_process, [] { return 0.0; }).ours;
  report.add(checked, bench::duration("first launch of a process, warm cache", in_new_process, "ms", target));
}

}  // namespace
}  // namespace cubelet

int main(int argc, char** argv) {
  using namespace cubelet;
  if (const auto cache = os::environment(kChildVariable)) {
    fmt::print("{}\n", first_launch(open_on(cache), 2, 1));
    return 0;
  }
  return bench::run("cache", argc, argv, measure);
}
