// Times launches beside the driver's and NVRTC's own costs.
#include "overheads.hpp"

#include <cubelet/cubelet.hpp>

#include "backends/cuda/compiler.hpp"
#include "support/references.hpp"

namespace cubelet::bench {
namespace {

constexpr unsigned kCount = 256;
constexpr Grid kOneCube{.cubes = 1, .units = kCount};

}  // namespace

void measure_cached_launch(Report& report, const Device& device, Peer& peer) {
  constexpr int kLaunches = 500;  // Fewer than the driver queues, so that the card's pace does not count.
  const Kernel scale{"scale",
                     [](In<float> x, Out<float> y, F32 factor) { y[absolute_pos()] = x[absolute_pos()] * factor; }};
  const std::vector<float> input = random_floats(kCount, -1, 1);
  const Buffer<float> x = device.upload(input);
  const Buffer<float> y = device.empty<float>(kCount);
  const CUdeviceptr peer_x = peer.allocate(kCount);
  const CUdeviceptr peer_y = peer.allocate(kCount);
  CUfunction function = peer.function("scale");
  peer.upload(input, peer_x);

  const auto ours = [&] { device.launch(scale, kOneCube, x, y, 3.0F); };
  const auto theirs = [&] { peer.launch(function, kOneCube, peer_x, peer_y, 3.0F, kCount); };
  ours();
  theirs();
  const Checked checked = check(y.download() == peer.download(peer_y, kCount), "a cached launch");
  const auto each = [&](const auto& launch) {
    device.sync();
    peer.sync();
    return seconds_of([&] {
             for (int turn = 0; turn < kLaunches; ++turn) launch();
           }) /
           kLaunches;
  };
  const Timing timing = measure_in_turn([&] { return each(ours); }, [&] { return each(theirs); }, {.rounds = 101});
  report.add(checked, duration("cached launch", "cuLaunchKernel", timing, "us", at_most(1.15)));
}

void measure_first_launch(Report& report, const Device& device, int capability) {
  const Buffer<float> x = device.upload(std::vector<float>(kCount, 2));
  const Buffer<float> y = device.empty<float>(kCount);
  // Every round has a new constant, so that no cache of the driver's can answer.
  int round = 0;
  const auto ours = [&] {
    const Kernel fresh{"fresh", [factor = ++round](In<float> in, Out<float> out) {
                         out[absolute_pos()] = in[absolute_pos()] * factor + 1;
                       }};
    return seconds_of([&] {
      device.launch(fresh, kOneCube, x, y);
      device.sync();
    });
  };
  const auto theirs = [&] {
    const std::string source = R"(extern "C" __global__ void fresh(const float* x, float* y, unsigned count) {
      const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < count) y[i] = x[i] * )" +
                               std::to_string(round) + " + 1; }";
    return seconds_of([&] { cuda::run_nvrtc(source, "fresh", capability); });
  };
  ours();
  const Checked checked = check(y.download() == std::vector<float>(kCount, 3), "a first launch");
  const Timing timing = measure_in_turn(ours, theirs, {.rounds = 21});
  report.add(checked, duration("first launch and sync", "NVRTC alone", timing, "ms"));
  report.add(checked, duration("first launch, beyond NVRTC", timing.ours - timing.peer, "ms", at_most(5)));
}

}  // namespace cubelet::bench
