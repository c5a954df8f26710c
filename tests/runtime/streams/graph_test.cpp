// Capture and replay.
#include "fixture.hpp"

namespace cubelet::test {
namespace {

using Graphs = OnDevice;
using NativeGraphs = OnModel;

TEST_F(Graphs, RunNothingUntilReplayedAndThenAllInOrder) {
  const Buffer<int> x = device.upload(ramp(10));
  const Buffer<int> y = device.zeros<int>(12);
  const Graph graph = device.capture([&] {
    increase(x, 1);
    y.fill(-1);
    device.copy(x, y.slice(0, 10));
    device.copy(y.slice(0, 10), y.slice(1, 10));
    y.slice(0, 1).upload(std::array{77});
  });
  EXPECT_EQ(y.download(), std::vector(12, 0));
  EXPECT_EQ(device.stats().launches, 0);
  for (int turn = 0; turn < 3; ++turn) graph.replay();
  EXPECT_EQ(y.download(), (std::vector{77, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, -1}));
  EXPECT_EQ(device.stats().launches, 3);
  device.capture([] {}).replay();
}

TEST_F(Graphs, KeepTheirBuffersAndKernels) {
  const Buffer<int> y = device.zeros<int>(10);
  std::optional<Graph> graph;
  {
    const Buffer<int> x = device.upload(ramp(10));
    const Kernel accumulate{"accumulate",
                            [](In<int> from, Out<int> to) { to[absolute_pos()] += from[absolute_pos()]; }};
    graph = device.capture([&] {
      const Buffer<int> between = device.empty<int>(10);
      add(x, between, 5);
      device.launch(accumulate, Grid::cover(10), between, y);
    });
  }
  const std::array others{device.zeros<int>(10), device.zeros<int>(10)};
  graph->replay();
  graph.reset();
  EXPECT_EQ(y.download(), ramp(10, 5));
  for (const Buffer<int>& other : others) EXPECT_EQ(other.download(), std::vector(10, 0));
  EXPECT_EQ(device.stats().used_bytes, 3 * 256);
}

TEST_F(Graphs, ReadTheirScalarsAtEachReplay) {
  const Kernel append{"append", [](Out<float> y, Index at, F32 value, Divisor divisor) {
                        y[at] = value + cast<float>(Index(100) / divisor);
                      }};
  const GraphScalar<int> at;
  const GraphScalar<double> value;
  const GraphScalar<int> divisor(1);
  const Buffer<float> y = device.zeros<float>(5);
  const Graph graph = device.capture([&] { device.launch(append, {}, y, at, value, divisor); });
  const std::uint64_t compilations = device.stats().compilations;
  for (int turn = 3; turn >= 0; --turn) {
    at.set(turn);
    value.set(turn * 0.5);
    divisor.set(turn * 7);
    graph.replay();
  }
  at.set(4);
  value.set(9);
  device.launch(append, {}, y, at, value, divisor);
  EXPECT_EQ(y.download(), (std::vector<float>{0, 14.5, 8, 5.5, 9}));
  EXPECT_EQ(device.stats().compilations, compilations);
}

TEST_F(Graphs, AScalarThatNoLongerFitsStopsTheWholeReplay) {
  const Kernel store{"store", [](Out<int> y, Index at, Value<std::uint8_t> value) { y[at] = cast<int>(value); }};
  const GraphScalar<std::int64_t> at(1);
  const GraphScalar<int> value(7);
  const Buffer<int> y = device.zeros<int>(2);
  const Graph graph = device.capture([&] {
    increase(y, 1);
    device.launch(store, {}, y, at, value);
  });
  at.set(std::int64_t{1} << 31U);
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"'store'", "argument 2", "wide_index"}, [&] { graph.replay(); }));
  at.set(0);
  value.set(300);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'store'", "argument 3", "300", "u8"}, [&] { graph.replay(); }));
  value.set(30);
  graph.replay();
  EXPECT_EQ(y.download(), (std::vector{30, 1}));
}

TEST_F(Graphs, MoveWhatPinnedMemoryHoldsAtTheReplay) {
  const HostBuffer<int> host = device.host_buffer<int>(3);
  const Buffer<int> x = device.empty<int>(3);
  const Graph graph = device.capture([&] {
    x.upload_async(host);
    increase(x, 1);
    x.download_async(host);
  });
  for (const int first : {10, 20}) {
    std::iota(host.begin(), host.end(), first);
    graph.replay();
    device.sync();
    EXPECT_EQ(std::vector(host.begin(), host.end()), ramp(3, first + 1));
  }
  EXPECT_EQ(device.stats().downloaded_bytes, 24);
}

TEST_F(Graphs, AreOrderedAcrossStreamsAndMayBeCapturedAgain) {
  const Buffer<int> y = device.zeros<int>(4);
  const GraphScalar<int> amount(1);
  const Graph inner = device.capture([&] { device.launch(kIncrease, Grid::cover(4), y, amount); });
  const Graph outer = device.capture([&] {
    inner.replay();
    inner.replay();
  });
  const Stream other(device);
  y.fill(100);
  on(other, [&] { outer.replay(); });
  amount.set(10);
  outer.replay();
  on(other, [&] { inner.replay(); });
  EXPECT_EQ(y.download(), std::vector(4, 132));
}

TEST_F(Graphs, ReportAssertionsOnAnyStream) {
  const Kernel other_check{"other_check", [](In<int> x) { assert_(x[0] < 100, "x is small"); }};
  const Buffer<int> x = device.upload(std::array{1});
  const Graph graph = device.capture([&] { device.launch(kRequirePositive, {}, x, device.empty<int>(1)); });
  graph.replay();
  device.sync();
  x.fill(0);
  for (const Stream& stream : {device.stream(), Stream(device)}) {
    const Stream::Scope scope(stream);
    device.launch(other_check, {}, x);
    graph.replay();
    EXPECT_TRUE(throws(ErrorKind::KernelFault, {"x is positive"}, [&] { stream.sync(); }));
  }
}

TEST_F(Graphs, RefuseWhatWaitsAndLeaveTheDeviceAsItWas) {
  const Buffer<int> x = device.zeros<int>(4);
  const Buffer<int> elsewhere = Device::open("check").zeros<int>(4);
  const Event event = device.stream().record();
  const std::pair<std::string, std::function<void()>> refused[] = {
      {"a sync", [&] { device.sync(); }},
      {"a sync", [&] { device.stream().sync(); }},
      {"a download", [&] { std::ignore = x.download(); }},
      {"an event", [&] { std::ignore = device.stream().record(); }},
      {"a wait for an event", [&] { event.wait(); }},
      {"Device::time", [&] { std::ignore = device.time([] {}); }},
      {"a copy between devices", [&] { device.copy(elsewhere, x); }}};
  for (const auto& entry : refused) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {entry.first, "within Device::capture"}, [&] {
      std::ignore = device.capture([&] {
        increase(x, 1);
        entry.second();
      });
    }));
  }
  EXPECT_EQ(x.download(), std::vector(4, 0));
}

TEST_F(Graphs, HoldAGridThatIsSplit) {
  const Kernel mark{"mark", [](Out<int> y, I32 value) { y[cube_pos_y()] = value; }};
  const Buffer<int> y = device.zeros<int>(70'000);
  const GraphScalar<int> value(1);
  const Graph graph = device.capture([&] { device.launch(mark, {.cubes = {1, 70'000}}, y, value); });
  value.set(2);
  graph.replay();
  EXPECT_TRUE(y.download() == std::vector(70'000, 2));
}

TEST_F(NativeGraphs, UpdateOnlyTheLaunchesThatChanged) {
  const Buffer<int> y = device.zeros<int>(1);
  const GraphScalar<int> first(1);
  const GraphScalar<int> second(10);
  const Graph graph = device.capture([&] {
    device.launch(kIncrease, {}, y, first);
    device.launch(kIncrease, {}, y, 100);
    device.launch(kIncrease, {}, y, second);
  });
  graph.replay();
  controls->graph_updates = 0;
  graph.replay();
  second.set(20);
  graph.replay();
  EXPECT_EQ(controls->graph_updates, 1);
  EXPECT_EQ(y.download()[0], 343);
}

}  // namespace
}  // namespace cubelet::test
