// The GPU benchmarks: cuda beside hand-written CUDA, and the other back ends beside cuda on the same card.
#include <cmath>
#include <map>

#include "overheads.hpp"
#include "peer.hpp"
#include "support/kernels.hpp"
#include "support/references.hpp"
#include "workloads.hpp"

namespace cubelet::bench {
namespace {

/// A sample is this many launches and one wait, so that the wait hardly counts.
constexpr int kLaunches = 20;

/// A device with the input on it, and room for the output.
struct Side {
  Side(const Device& opened, std::span<const float> input)
      : device(opened), x(device.upload(input)), y(device.empty<float>(kElements)) {}

  [[nodiscard]] std::function<void()> sample(const Workload& workload) const {
    return [this, &workload] {
      for (int turn = 0; turn < kLaunches; ++turn) workload.launch(device, x, y);
      device.sync();
    };
  }

  Device device;
  Buffer<float> x;
  Buffer<float> y;
};

void compare_with_cuda_cpp(Report& report, const Side& ours, Peer& peer, std::span<const float> input) {
  const CUdeviceptr x = peer.allocate(kElements);
  const CUdeviceptr y = peer.allocate(kElements);
  peer.upload(input, x);
  const auto sample = [&](const std::function<void()>& launch) {
    return [&] {
      for (int turn = 0; turn < kLaunches; ++turn) launch();
      peer.sync();
    };
  };

  const std::vector<Workload> streaming = streaming_workloads();
  const std::function<void()> copy = [&] { peer.copy(x, y, kElements); };
  for (const Workload& workload : streaming) {
    if (!report.wants("cuda " + workload.name)) continue;
    const Checked checked = run_checked(workload, ours.device, input, ours.x, ours.y);
    Timing timing = time_in_turn(ours.sample(workload), sample(copy));
    timing.peer *= workload.amount / streaming[0].amount;  // The time in which the copy moves as many bytes.
    report.add(checked, rate("cuda " + workload.name, "device copy", timing, kLaunches * workload.amount, workload.unit,
                             at_least(0.97)));
  }

  const std::map<std::string, std::function<void()>> twins{
      {"transpose",
       [&, f = peer.function("transpose")] { peer.launch(f, transpose_grid(kSide, kSide), x, y, kSide, kSide); }},
      {"reduction",
       [&, f = peer.function("reduction")] { peer.launch(f, reduction_grid(kElements), x, y, unsigned{kElements}); }},
      {"n-body", [&, f = peer.function("bodies")] { peer.launch(f, bodies_grid(kBodyCount), x, y, kBodyCount); }},
      {"stencil",
       [&, f = peer.function("stencil")] { peer.launch(f, stencil_grid(kSide, kSide), x, y, kSide, kSide); }}};
  for (const Workload& workload : tiled_workloads()) {
    if (!report.wants("cuda " + workload.name)) continue;
    const std::function<void()>& twin = twins.at(workload.name);
    twin();
    workload.check(input, peer.download(y, workload.outputs));
    const Checked checked = run_checked(workload, ours.device, input, ours.x, ours.y);
    const Timing timing = time_in_turn(ours.sample(workload), sample(twin), {.rounds = 5});
    report.add(checked, rate("cuda " + workload.name, "CUDA C++", timing, kLaunches * workload.amount, workload.unit,
                             at_least(0.97)));
  }
}

std::optional<Device> open_same_card(Report& report, const std::string& backend, const Device& cuda) {
  try {
    Device device = Device::open(backend);
    if (device.properties().name.find(cuda.properties().name) != std::string::npos) return device;
    report.note(backend + " is left out: it opens " + device.properties().name + ", which is another card.");
  } catch (const Error& error) {
    report.note(backend + " is left out: " + error.what());
  }
  return std::nullopt;
}

void compare_with_our_cuda(Report& report, const std::string& backend, const Side& cuda, std::span<const float> input) {
  if (!report.wants(backend)) return;
  const std::optional<Device> device = open_same_card(report, backend, cuda.device);
  if (!device) return;
  const Side side(*device, input);
  std::optional<Checked> checked;
  const auto compare = [&](const Workload& workload, Target target) {
    checked = run_checked(workload, side.device, input, side.x, side.y);
    const Timing timing = time_in_turn(side.sample(workload), cuda.sample(workload), {.rounds = 5});
    return *report
                .add(*checked, rate(backend + " " + workload.name, "our cuda", timing, kLaunches * workload.amount,
                                    workload.unit, target))
                .ratio();
  };
  for (const Workload& workload : streaming_workloads())
    compare(workload, workload.name == "axpy" ? Target{} : at_least(0.95));

  const std::vector<Workload> tiled = tiled_workloads();
  double product = 1;
  for (const Workload& workload : tiled) product *= compare(workload, {});
  report.add(*checked, {.work = backend + ", geometric mean of those four",
                        .ours = std::pow(product, 1.0 / static_cast<double>(tiled.size())),
                        .unit = "of our cuda",
                        .target = at_least(0.85)});
}

void run_all(Report& report) {
  const Device device = report.open("cuda");
  const int capability = std::stoi(device.properties().architecture.substr(std::string_view("sm_").size()));
  const std::vector<float> input = random_floats(kElements, -4, 4);
  const Side cuda(device, input);
  {
    Peer peer(capability);
    compare_with_cuda_cpp(report, cuda, peer, input);
    if (report.wants("cached launch")) measure_cached_launch(report, device, peer);
    if (report.wants("replayed launch")) measure_replay(report, device, peer);
    if (report.wants("transfer")) measure_transfers(report, device, peer);
  }
  if (report.wants("first launch")) measure_first_launch(report, device, capability);
  for (const char* backend : {"vulkan", "webgpu"}) compare_with_our_cuda(report, backend, cuda, input);
}

}  // namespace
}  // namespace cubelet::bench

int main(int argc, char** argv) { return cubelet::bench::run("gpu", argc, argv, cubelet::bench::run_all); }
