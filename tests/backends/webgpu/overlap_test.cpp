// The host's work beside the device's: timings, asynchronous transfers, and threads that compile or wait.
#include <atomic>
#include <chrono>
#include <thread>

#include "application.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using Words = std::vector<std::uint32_t>;
using Bytes = std::vector<std::uint8_t>;

class WebGpuTiming : public testing::TestWithParam<const char*> {};

TEST_P(WebGpuTiming, ATimeLiesWithinTheHostsAndWithinOneAroundIt) {
  const Device device = Device::open(GetParam());
  const Words words(1 << 18, 1);
  const auto x = device.empty<std::uint32_t>(words.size());
  std::vector<Timing> parts;
  const auto start = std::chrono::steady_clock::now();
  const Timing all = device.time([&] {
    parts.push_back(device.time([&] { x.upload(words); }));
    parts.push_back(device.time([&] { device.launch(add, Grid::cover(x.size()), x, x, 1U); }));
    EXPECT_EQ(x.slice(5, 1).download(), Words{2});  // So that it spans two batches.
  });
  const double seconds = all.seconds();
  EXPECT_LE(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  EXPECT_GT(parts[0].seconds(), 0);
  EXPECT_GT(parts[1].seconds(), 0);
  EXPECT_LT(parts[0].seconds() + parts[1].seconds(), seconds);
}

TEST_P(WebGpuTiming, TakesMoreTimestampsThanABatchHasRoomFor) {
  const Device device = Device::open(GetParam());
  std::vector<Timing> timings;
  timings.reserve(600);
  const Timing all = device.time([&] {
    for (int turn = 0; turn < 600; ++turn) timings.push_back(device.time([] {}));
  });
  for (const Timing& timing : timings) {
    ASSERT_GE(timing.seconds(), 0);
    ASSERT_LE(timing.seconds(), all.seconds());
  }
}

INSTANTIATE_TEST_SUITE_P(Clock, WebGpuTiming, testing::Values("webgpu", "webgpu:no-timestamps"),
                         [](const auto& test) { return test.index == 0 ? "of_the_device" : "of_the_host"; });

class WebGpuOverlap : public testing::Test {
 protected:
  // Launches enough to fill batches, with uploads between that must keep their place. It leaves 1000 + kLaunches.
  void count_up(const Buffer<std::uint32_t>& x) const {
    for (const std::uint32_t first : {0U, 1000U}) {
      x.upload(Words{first});
      for (std::uint32_t turn = 0; turn < kLaunches; ++turn) device.launch(add, {.cubes = 1, .units = 1}, x, x, 1U);
    }
  }

  static constexpr std::uint32_t kLaunches = webgpu::Recorder::kBatchCommands + 5;
  // An error that gets past Cubelet's scopes fails the test there.
  const Application application;
  const Device device = webgpu::adopt(application.setup());
  const webgpu::Context& context = backend_of(device).context();
};

TEST_F(WebGpuOverlap, DownloadsArriveInOrderAndTouchOnlyTheirBytes) {
  const auto host = device.host_buffer<std::uint8_t>(8);
  std::fill(host.begin(), host.end(), 0);
  const auto x = device.upload(Bytes{1, 2, 3, 4, 5, 6, 7});
  x.slice(1, 5).download_async(host.slice(1, 5));
  x.fill(9);
  x.slice(6, 1).download_async(host.slice(2, 1));
  device.sync();
  EXPECT_EQ(Bytes(host.begin(), host.end()), (Bytes{0, 2, 9, 4, 5, 6, 0, 0}));
}

TEST_F(WebGpuOverlap, AnUploadSeesWhatAnEarlierDownloadIsStillToBring) {
  const auto host = device.host_buffer<std::uint32_t>(4);
  std::fill(host.begin(), host.end(), 5);
  const auto y = device.empty<std::uint32_t>(2);
  device.upload(Words{1, 2}).download_async(host.slice(0, 2));
  const std::uint64_t waits = backend_of(device).counts().waits;
  y.upload_async(host.slice(2, 2));
  EXPECT_EQ(backend_of(device).counts().waits, waits) << "other bytes need no wait";
  y.upload_async(host.slice(1, 2));
  EXPECT_EQ(y.download(), (Words{2, 5}));
}

TEST_F(WebGpuOverlap, HostMemoryMayBeDroppedBeforeADownloadArrives) {
  const Words sevens(1024, 7);
  device.upload(sevens).download_async(device.host_buffer<std::uint32_t>(sevens.size()));
  const auto next = device.host_buffer<std::uint32_t>(sevens.size());
  std::fill(next.begin(), next.end(), 0);
  device.sync();
  EXPECT_EQ(Words(next.begin(), next.end()), Words(sevens.size(), 0));
}

// The application's callback runs within the wait, which so cannot end before the other thread has.
TEST_F(WebGpuOverlap, AThreadLaunchesWhileAnotherWaits) {
  const auto x = device.zeros<std::uint32_t>(1);
  std::function<void()> meanwhile = [&] { std::jthread([&] { count_up(x); }); };
  const auto run = [](WGPUQueueWorkDoneStatus, void* work, void*) { (*static_cast<std::function<void()>*>(work))(); };
  webgpu::flush(device);
  wgpuQueueOnSubmittedWorkDone(context.queue(), {.callback = run, .userdata1 = &meanwhile});
  device.sync();
  EXPECT_EQ(x.download(), Words{1000 + kLaunches});
}

TEST_F(WebGpuOverlap, AThreadWorksWhileAnotherCompiles) {
  webgpu::Lock lock(context.mutex());
  const webgpu::Context::Compilation compiling(context, lock);
  std::jthread([&] {
    const auto x = device.empty<std::uint32_t>(1);
    count_up(x);
    EXPECT_EQ(x.download(), Words{1000 + kLaunches});
  });
}

TEST_F(WebGpuOverlap, ACompilersErrorInAnotherScopeNeitherFailsItsCallsNorHidesTheirError) {
  const auto attempt_with_stray = [&](WGPUBufferUsage usage) {
    bool is_first = true;
    const webgpu::Lock lock(context.mutex());
    return context.attempt(ErrorKind::Device, "test", [&] {
      const WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, webgpu::view_of("nonsense")};
      const WGPUShaderModuleDescriptor descriptor{.nextInChain = &source.chain, .label = webgpu::view_of("other")};
      if (std::exchange(is_first, false)) {
        wgpuShaderModuleRelease(wgpuDeviceCreateShaderModule(context.device(), &descriptor));
      }
      static_cast<void>(application.create_buffer(4, usage));
    });
  };
  EXPECT_FALSE(attempt_with_stray(WGPUBufferUsage_Storage));
  EXPECT_TRUE(throws(ErrorKind::Device, {"wgpuDeviceCreateBuffer"},
                     [&] { throw attempt_with_stray(WGPUBufferUsage_None).value(); }));
}

TEST_F(WebGpuOverlap, FailedCompilationsDisturbNoOtherThread) {
  std::atomic<int> working = 3;
  std::vector<std::jthread> threads(working);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int turn = 0; turn < 5; ++turn) {
        const auto x = device.empty<std::uint32_t>(1);
        count_up(x);
        EXPECT_EQ(x.download(), Words{1000 + kLaunches});
      }
      --working;
    });
  }
  webgpu::PipelineFactory factory(context);
  const wgsl::Shader shader{.source = "@compute @workgroup_size(1) fn main() { let x = missing; }",
                            .entry_point = "main"};
  do {
    EXPECT_TRUE(throws(ErrorKind::Compilation, {"missing"}, [&] { factory.create("broken", shader); }));
  } while (working != 0);
}

}  // namespace
}  // namespace cubelet::test
