// The speed of the check device on one core, in unit-operations: instructions of the traced kernel, each counted once
// for every unit that runs it. Dead instructions, which it skips, are not counted.
#include "backends/check/backend.hpp"
#include "runtime/device_access.hpp"
#include "support/harness.hpp"
#include "support/kernels.hpp"
#include "support/references.hpp"

namespace cubelet::bench {
namespace {

constexpr double kTargetMillions = 50;
constexpr int kSide = 512;
constexpr std::size_t kCount = std::size_t{kSide} * kSide;

class Suite {
 public:
  Suite(Report& report, std::string device_name)
      : report_(report),
        name_(std::move(device_name)),
        device_(report.open(name_)),
        on_host_(random_floats(kCount, -4, 4)),
        x_(device_.upload(on_host_)),
        y_(device_.zeros<float>(kCount)) {}

  void gelu() {
    const Kernel kernel{"gelu", gelu_body<float>};
    measure(
        "gelu", [&] { device_.launch(kernel, Grid::cover(kCount), x_, y_); },
        [&] { return check_gelu(on_host_, y_.download()); });
  }

  void stencil() {
    measure(
        "stencil", [&] { device_.launch(kStencil, stencil_grid(kSide, kSide), x_, y_, kSide, kSide); },
        [&] { return check_stencil(on_host_, y_.download(), kSide, kSide); });
  }

  void transpose() {
    measure(
        "transpose", [&] { device_.launch(kTranspose, transpose_grid(kSide, kSide), x_, y_, kSide, kSide); },
        [&] { return check_transpose(on_host_, y_.download(), kSide, kSide); });
  }

  void reduction() {
    const Grid grid = reduction_grid(kCount);
    const auto sums = y_.slice(0, grid.cubes.x);
    measure(
        "reduction", [&] { device_.launch(kReduction, grid, x_, sums); },
        [&] { return check_reduction(on_host_, sums.download()); });
  }

  void bodies() {
    constexpr std::size_t kBodyCount = 512;
    const std::vector<float> on_host = random_floats(4 * kBodyCount, 0, 1);
    const auto bodies = device_.upload(on_host);
    const auto pulls = y_.slice(0, on_host.size());
    measure(
        "n-body", [&] { device_.launch(kBodies, bodies_grid(kBodyCount), bodies.vectorized(4), pulls.vectorized(4)); },
        [&] { return check_bodies(on_host, pulls.download()); });
  }

 private:
  void measure(const std::string& kernel, const std::function<void()>& launch, const std::function<Checked()>& verify) {
    const std::string work = kernel + " on " + name_;
    if (!report_.wants(work)) return;
    const runtime::Backend& backend = runtime::backend_of(device_);
    const std::uint64_t before = cubelet::check::unit_operations(backend);
    launch();
    const double millions = static_cast<double>(cubelet::check::unit_operations(backend) - before) / 1e6;
    const Checked checked = verify();
    const double seconds = time_alone(launch, {.rounds = 5});
    report_.add(checked,
                {.work = work, .ours = millions / seconds, .unit = "M/s", .target = at_least(kTargetMillions)});
  }

  Report& report_;
  std::string name_;
  Device device_;
  std::vector<float> on_host_;
  Buffer<float> x_;
  Buffer<float> y_;
};

void measure_all(Report& report) {
  for (const char* name : {"check", "check:plane=1"}) {
    Suite suite(report, name);
    suite.gelu();
    suite.stencil();
    suite.transpose();
    suite.reduction();
    suite.bodies();
  }
}

}  // namespace
}  // namespace cubelet::bench

int main(int argc, char** argv) { return cubelet::bench::run("check", argc, argv, cubelet::bench::measure_all); }
