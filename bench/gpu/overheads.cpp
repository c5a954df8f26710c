// Times launches and transfers beside the driver's and NVRTC's own costs.
#include "overheads.hpp"

#include <cubelet/cubelet.hpp>

#include <algorithm>
#include <numeric>

#include "backends/cuda/compiler.hpp"
#include "support/references.hpp"

namespace cubelet::bench {
namespace {

constexpr unsigned kCount = 256;
constexpr Grid kOneCube{.cubes = 1, .units = kCount};

const Kernel kScale{"scale",
                    [](In<float> x, Out<float> y, F32 factor) { y[absolute_pos()] = x[absolute_pos()] * factor; }};

/// A chain of launches of the peer's kernel that go back and forth between two buffers.
class RawGraph {
 public:
  RawGraph(const Peer& peer, int launches, CUdeviceptr x, CUdeviceptr y, float factor) : peer_(peer) {
    driver_.check(driver_.create_graph(&graph_, 0), "make a graph");
    CUgraphNode last = nullptr;
    for (int turn = 0; turn < launches; ++turn, std::swap(x, y)) {
      unsigned count = kCount;
      std::array<void*, 4> arguments{&x, &y, &factor, &count};
      const CUDA_KERNEL_NODE_PARAMS launch{peer.function("scale"), 1, 1, 1, kCount, 1, 1, 0, arguments.data()};
      CUgraphNode earlier = last;
      driver_.check(driver_.add_launch(&last, graph_, &earlier, turn == 0 ? 0 : 1, &launch), "add a launch");
    }
    driver_.check(driver_.instantiate(&instance_, graph_, 0), "instantiate a graph");
  }
  RawGraph(const RawGraph&) = delete;
  RawGraph& operator=(const RawGraph&) = delete;
  ~RawGraph() {
    driver_.destroy_instance(instance_);
    driver_.destroy_graph(graph_);
  }

  void replay() const { driver_.check(driver_.launch_graph(instance_, peer_.stream()), "replay a graph"); }

 private:
  const cuda::Driver& driver_ = cuda::Driver::get();
  const Peer& peer_;
  CUgraph graph_ = nullptr;
  CUgraphExec instance_ = nullptr;
};

}  // namespace

void measure_cached_launch(Report& report, const Device& device, Peer& peer) {
  constexpr int kLaunches = 500;  // Fewer than the driver queues, so that the card's pace does not count.
  const std::vector<float> input = random_floats(kCount, -1, 1);
  const Buffer<float> x = device.upload(input);
  const Buffer<float> y = device.empty<float>(kCount);
  const CUdeviceptr peer_x = peer.allocate(kCount);
  const CUdeviceptr peer_y = peer.allocate(kCount);
  CUfunction function = peer.function("scale");
  peer.upload(input, peer_x);

  const auto ours = [&] { device.launch(kScale, kOneCube, x, y, 3.0F); };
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

void measure_replay(Report& report, const Device& device, Peer& peer) {
  constexpr int kReplays = 20;
  const std::vector<float> input = random_floats(kCount, -1, 1);
  for (const int launches : {1, 11, 201}) {
    const std::array buffers{device.upload(input), device.empty<float>(kCount)};
    const std::array addresses{peer.allocate(kCount), peer.allocate(kCount)};
    peer.upload(input, addresses[0]);
    const Graph ours = device.capture([&] {
      for (int turn = 0; turn < launches; ++turn) {
        device.launch(kScale, kOneCube, buffers[turn % 2], buffers[1 - turn % 2], -1.0F);
      }
    });
    const RawGraph theirs(peer, launches, addresses[0], addresses[1], -1.0F);
    ours.replay();
    theirs.replay();
    const std::vector<float> result = buffers[1].download();
    const Checked checked = check(result == peer.download(addresses[1], kCount) && result[0] == -input[0], "a replay");
    const auto each = [&](const auto& graph, const auto& waiter) {
      return seconds_of([&] {
               for (int turn = 0; turn < kReplays; ++turn) graph.replay();
               waiter.sync();
             }) /
             (kReplays * launches);
    };
    const Timing timing =
        measure_in_turn([&] { return each(ours, device); }, [&] { return each(theirs, peer); }, {.rounds = 51});
    report.add(checked, duration("replayed launch, " + std::to_string(launches) + " in a graph", "raw graph", timing,
                                 "us", at_most(1.1)));
  }
}

void measure_transfers(Report& report, const Device& device, Peer& peer) {
  constexpr std::size_t kWords = std::size_t{1} << 28U;
  constexpr std::size_t kBytes = kWords * sizeof(int);
  const cuda::Driver& driver = cuda::Driver::get();
  const HostBuffer<int> host = device.host_buffer<int>(kWords);
  const Buffer<int> buffer = device.empty<int>(kWords);
  const CUdeviceptr address = peer.allocate(kWords);
  std::iota(host.begin(), host.end(), 0);
  buffer.upload_async(host).wait();
  std::fill(host.begin(), host.end(), -1);
  buffer.download_async(host).wait();
  int expected = 0;
  const Checked checked =
      check(std::all_of(host.begin(), host.end(), [&](int word) { return word == expected++; }), "a transfer");

  const auto add = [&](const char* work, const std::function<void()>& ours, const std::function<CUresult()>& theirs,
                       Target target) {
    const auto raw = [&] {
      driver.check(theirs(), "transfer");
      peer.sync();
    };
    report.add(checked,
               rate(work, "cuMemcpyAsync", time_in_turn(ours, raw, {.rounds = 5}), kBytes / 1e9, "GB/s", target));
  };
  add(
      "transfer up, 1 GiB pinned", [&] { buffer.upload_async(host).wait(); },
      [&] { return driver.upload(address, host.data(), kBytes, peer.stream()); }, at_least(0.95));
  add(
      "transfer down, 1 GiB pinned", [&] { buffer.download_async(host).wait(); },
      [&] { return driver.download(host.data(), address, kBytes, peer.stream()); }, at_least(0.95));
  const std::vector<int> pageable(host.begin(), host.end());
  const auto upload_pageable = [&] {
    buffer.upload(pageable);
    device.sync();
  };
  add("transfer up, 1 GiB pageable", upload_pageable,
      [&] { return driver.upload(address, pageable.data(), kBytes, peer.stream()); }, {});
}

}  // namespace cubelet::bench
