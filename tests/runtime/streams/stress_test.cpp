// Many threads on one device, and a failure at every call to the back end.
#include <thread>

#include "fixture.hpp"

namespace cubelet::test {
namespace {

using ManyThreads = OnDevice;

TEST_F(ManyThreads, SixteenShareBuffersStreamsKernelsAndAGraph) {
  constexpr int kThreads = 16;
  constexpr int kTurns = 24;
  const Kernel offset{"offset", [](In<int> x, Out<int> y, int amount) {
                        assert_(x[0] == 0);
                        y[absolute_pos()] = x[absolute_pos()] + amount;
                      }};
  const Buffer<int> input = device.upload(ramp(64));
  const Buffer<int> total = device.zeros<int>(64);
  const Stream common(device);
  const GraphScalar<int> one(1);
  const Graph graph = device.capture([&] { device.launch(kIncrease, Grid::cover(64), total, one); });

  const auto work = [&](int thread) {
    const HostBuffer<int> host = device.host_buffer<int>(64);
    for (int turn = 0; turn < kTurns; ++turn) {
      std::optional<Stream::Scope> scope;
      if (turn % 3 != 0) scope.emplace(turn % 3 == 1 ? common : Stream(device));
      const Buffer<int> y = device.empty<int>(64 + 1000 * static_cast<std::size_t>(turn)).slice(0, 64);
      device.launch(offset, Grid::cover(64), input, y, thread % 4);
      increase(total, 1);
      one.set(1);
      graph.replay();
      y.download_async(host).wait();
      EXPECT_EQ(std::vector(host.begin(), host.end()), ramp(64, thread % 4));
      if (turn == thread) {
        device.trim();
        device.sync();
        EXPECT_GT(device.stats().launches, 0);
        EXPECT_EQ(y.download(), ramp(64, thread % 4));
      }
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(total.download(), std::vector(64, 2 * kThreads * kTurns));
  EXPECT_EQ(device.stats().launches, 3 * kThreads * kTurns);
  EXPECT_LE(device.stats().compilations, 5);
}

/// Makes every kind of call, and says whether the results are right.
bool use_everything(const Device& device) {
  const Stream other(device);
  const Buffer<int> x = device.upload(ramp(8, 1));
  const Buffer<int> y = device.zeros<int>(8);
  const HostBuffer<int> host = device.host_buffer<int>(8);
  const GraphScalar<int> amount(1);
  const Graph graph = device.capture([&] {
    device.launch(kRequirePositive, {}, x, device.empty<int>(1));
    device.launch(kIncrease, Grid::cover(8), y, amount);
  });
  on(other, [&] { add(device.upload(ramp(8)), y, 1); });
  amount.set(2);
  const Timing timing = device.time([&] { graph.replay(); });
  {
    const Buffer<int> large = device.empty<int>(1 << 19);
    on(borrow_stream(device), [&] { large.slice(0, 8).fill(1); });
    on(other, [&] { device.copy(y, large.slice(0, 8)); });
    on(other, [&] { large.slice(0, 8).download_async(host).wait(); });
  }
  x.upload_async(host);
  std::ignore = device.empty<int>(1 << 20);
  device.trim();
  other.wait(device.stream().record());
  device.sync();
  return timing.seconds() > 0 && x.download() == ramp(8, 3);
}

TEST(InjectedFailures, LeaveNoLeakAndADeviceThatWorks) {
  const auto counting = std::make_shared<LazyControls>();
  ASSERT_TRUE(use_everything(open_lazy(counting)));
  ASSERT_GT(counting->calls, 40);
  int thrown = 0;
  for (std::int64_t call = 0; call < counting->calls; ++call) {
    SCOPED_TRACE(call);
    const auto controls = std::make_shared<LazyControls>();
    controls->failing_call = call;
    {
      const Device device = open_lazy(controls);
      for (int attempt = 0;; ++attempt) {
        try {
          EXPECT_TRUE(use_everything(device));
          break;
        } catch (const Error& error) {
          ASSERT_EQ(attempt, 0) << error.what();
          EXPECT_NE(std::string_view(error.what()).find("an injected failure"), std::string_view::npos);
          ++thrown;
        }
      }
      controls->failing_call = -1;
      device.trim();
      EXPECT_EQ(device.stats().reserved_bytes, 0);
    }
    EXPECT_EQ(controls->live_objects, 0);
  }
  EXPECT_GT(thrown, 40);
}

}  // namespace
}  // namespace cubelet::test
