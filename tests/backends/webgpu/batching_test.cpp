// How many submissions and waits work takes, and that batching keeps its order.
#include <gtest/gtest.h>

#include <thread>

#include "application.hpp"

namespace cubelet::test {
namespace {

using Words = std::vector<std::uint32_t>;
constexpr int kBatch = webgpu::Recorder::kBatchCommands;

class WebGpuBatching : public testing::TestWithParam<const char*> {
 protected:
  // The counts of submissions and of waits since the last call.
  std::pair<int, int> spent() {
    const webgpu::Counts before = std::exchange(counts_, backend_of(device).counts());
    return {counts_.submissions - before.submissions, counts_.waits - before.waits};
  }

  const Device device = Device::open(GetParam());

 private:
  webgpu::Counts counts_ = backend_of(device).counts();
};

TEST_P(WebGpuBatching, UploadsLaunchesAndADownloadAreOneSubmissionAndOneWait) {
  Buffer<std::uint32_t> x = device.upload(Words{0, 1});
  for (std::uint32_t step = 1; step <= 10; ++step) {
    const Buffer<std::uint32_t> next = device.upload(Words{7, 7});
    device.launch(add, Grid::cover(2), x, next, step);
    x = next;
  }
  EXPECT_EQ(spent(), std::pair(0, 0));
  EXPECT_EQ(x.download(), (Words{55, 56}));
  EXPECT_EQ(spent(), std::pair(1, 1));
  device.sync();
  EXPECT_EQ(spent(), std::pair(0, 0));
}

TEST_P(WebGpuBatching, AnIndirectLaunchAndItsAssertionAddNoWait) {
  const auto x = device.upload(Words{0});
  device.launch(add, IndirectGrid{device.upload(Words{1})}, x, x, 5);
  EXPECT_EQ(spent(), std::pair(0, 0));
  device.sync();
  EXPECT_EQ(spent(), std::pair(1, 1));
  EXPECT_EQ(x.download(), Words{5});
  EXPECT_EQ(spent(), std::pair(1, 1));
}

TEST_P(WebGpuBatching, ALongRunIsSubmittedInBatchesAndWaitedForOnce) {
  constexpr std::uint32_t kLaunches = 3 * kBatch + 10;
  const auto x = device.upload(Words{0});
  for (std::uint32_t step = 1; step <= kLaunches; ++step) device.launch(add, {.cubes = 1, .units = 1}, x, x, step);
  EXPECT_EQ(spent(), std::pair(3, 0));
  device.sync();
  EXPECT_EQ(spent(), std::pair(1, 1));
  EXPECT_EQ(x.download(), Words{kLaunches * (kLaunches + 1) / 2});
  EXPECT_EQ(device.stats().compilations, 1);
}

TEST_P(WebGpuBatching, FlushSubmitsAndDoesNotWait) {
  const auto x = device.zeros<std::uint32_t>(1);
  device.launch(add, Grid::cover(1), x, x, 1U);
  webgpu::flush(device);
  webgpu::flush(device);
  EXPECT_EQ(spent(), std::pair(1, 0));
}

TEST_P(WebGpuBatching, ARowOfCubesPastTheApisLimitIsOneDispatch) {
  const Kernel mark{"mark",
                    [](Out<std::uint32_t> x) { atomic_add(x, cube_pos(), cast<std::uint32_t>(cube_pos_z()) + 1); }};
  constexpr std::size_t kRow = 2 * 65'535 + 3;
  const auto x = device.zeros<std::uint32_t>(2 * kRow + 5);
  const std::uint64_t before = backend_of(device).counts().dispatches;
  device.launch(mark, {.cubes = {kRow, 1, 2}, .units = 1}, x);
  EXPECT_EQ(backend_of(device).counts().dispatches, before + 1);
  Words expected(x.size());
  std::fill_n(std::fill_n(expected.begin(), kRow, 1), kRow, 2);
  EXPECT_EQ(x.download(), expected);
}

TEST_P(WebGpuBatching, ThreadsMayLaunchAtOnce) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const auto x = device.zeros<std::uint32_t>(1);
      for (int turn = 0; turn < 100; ++turn) device.launch(add, {.cubes = 1, .units = 1}, x, x, 2U);
      EXPECT_EQ(x.download(), Words{200});
    });
  }
}

TEST_P(WebGpuBatching, ANewScalarNeitherCompilesNorCreatesABufferOrABindGroup) {
  const auto x = device.upload(Words{0});
  const auto created = [&] {
    const webgpu::Counts counts = backend_of(device).counts();
    return std::tuple(counts.pipelines, counts.buffers, counts.bind_groups, device.stats().compilations);
  };
  const auto at_first = created();
  device.launch(add, {.cubes = 1, .units = 1}, x, x, 0U);
  const auto before = created();
  EXPECT_GT(std::get<0>(before), std::get<0>(at_first));
  EXPECT_GT(std::get<2>(before), std::get<2>(at_first));

  constexpr std::uint32_t kLaunches = 10 * kBatch;
  for (std::uint32_t step = 1; step <= kLaunches; ++step) device.launch(add, {.cubes = 1, .units = 1}, x, x, step);
  device.sync();
  EXPECT_EQ(created(), before);
  EXPECT_EQ(x.download(), Words{kLaunches * (kLaunches + 1) / 2});
}

TEST_P(WebGpuBatching, ALargeUploadSubmitsTheBatchThatReadsItsTarget) {
  constexpr std::size_t kCount = 1 << 18;
  const auto x = device.upload(Words(kCount, 1));
  const auto y = device.empty<std::uint32_t>(kCount);
  device.copy(x, y);
  x.upload(Words(kCount, 2));
  EXPECT_EQ(spent(), std::pair(1, 0));
  EXPECT_EQ(y.download(), Words(kCount, 1));
  EXPECT_EQ(x.download(), Words(kCount, 2));
}

TEST_P(WebGpuBatching, TheHostRunsOnlySoFarAhead) {
  const auto x = device.zeros<std::uint32_t>(1);
  for (int turn = 0; turn < 140; ++turn) {
    device.launch(add, {.cubes = 1, .units = 1}, x, x, 1U);
    webgpu::flush(device);
  }
  EXPECT_EQ(spent(), std::pair(140, 1));
  EXPECT_EQ(x.download(), Words{140});
}

TEST_P(WebGpuBatching, AnEventSubmitsOnlyWhenItIsAsked) {
  const auto x = device.zeros<std::uint32_t>(1);
  device.launch(add, Grid::cover(1), x, x, 1U);
  const Event first = device.stream().record();
  EXPECT_EQ(spent(), std::pair(0, 0));
  while (!first.is_done()) std::this_thread::yield();
  EXPECT_EQ(spent(), std::pair(1, 0));

  device.launch(add, Grid::cover(1), x, x, 1U);
  first.wait();
  EXPECT_EQ(spent(), std::pair(0, 0));
  device.stream().record().wait();
  EXPECT_EQ(spent(), std::pair(1, 1));
  EXPECT_TRUE(device.stream().record().is_done());
}

TEST_P(WebGpuBatching, TimestampsJoinTheBatch) {
  if (backend_of(device).context().tick_seconds() == 0) GTEST_SKIP() << "the adapter has no timestamps";
  const auto x = device.zeros<std::uint32_t>(1);
  std::vector<std::unique_ptr<runtime::Fence>> marks(101);
  for (auto& mark : marks) {
    device.launch(add, {.cubes = 1, .units = 1}, x, x, 1U);
    mark = backend_of(device).mark(runtime::Timestamp::Yes);
  }
  EXPECT_EQ(spent(), std::pair(0, 0));
  marks.back()->wait();
  EXPECT_EQ(spent(), std::pair(1, 1));
  EXPECT_GT(marks.back()->seconds_since(*marks.front()), 0);
  for (std::size_t place = 1; place < marks.size(); ++place) {
    EXPECT_GE(marks[place]->seconds_since(*marks[place - 1]), 0);
  }
  EXPECT_EQ(x.download(), Words{101});
}

TEST_P(WebGpuBatching, ATimestampFollowsAtOnceIfItsWorkHasGoneAhead) {
  if (backend_of(device).context().tick_seconds() == 0) GTEST_SKIP() << "the adapter has no timestamps";
  const auto x = device.zeros<std::uint32_t>(1);
  backend_of(device).mark(runtime::Timestamp::Yes);
  EXPECT_EQ(x.download(), Words{0});
  EXPECT_EQ(spent(), std::pair(1, 1));
  backend_of(device).mark(runtime::Timestamp::Yes);
  EXPECT_EQ(spent(), std::pair(1, 0));
  backend_of(device).mark(runtime::Timestamp::Yes);
  EXPECT_EQ(spent(), std::pair(0, 0));
}

TEST_P(WebGpuBatching, AsynchronousTransfersAreSubmittedAndNotWaitedFor) {
  const auto x = device.empty<std::uint32_t>(2);
  const auto in = device.host_buffer<std::uint32_t>(2);
  const auto out = device.host_buffer<std::uint32_t>(2);
  in[0] = 1, in[1] = 2;
  x.upload_async(in);
  EXPECT_EQ(spent(), std::pair(1, 0));
  device.launch(add, Grid::cover(2), x, x, 10U);
  const Event arrived = x.download_async(out);
  EXPECT_EQ(spent(), std::pair(1, 0));
  while (!arrived.is_done()) std::this_thread::yield();
  EXPECT_EQ(spent(), std::pair(0, 0));
  EXPECT_EQ(Words(out.begin(), out.end()), (Words{11, 12}));
}

INSTANTIATE_TEST_SUITE_P(Scalars, WebGpuBatching, testing::Values("webgpu", "webgpu:no-push-constants"),
                         [](const auto& test) { return test.index == 0 ? "pushed" : "in_a_ring"; });

}  // namespace
}  // namespace cubelet::test
