// What would end the process in wgpu-native is an Error with the numbers, and the device goes on where it can.
#include <thread>

#include "application.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using Words = std::vector<std::uint32_t>;

// With WebGPU's default limits, which are the same on every adapter.
class WebGpuFailures : public testing::Test {
 protected:
  void expect_still_works() const {
    const auto x = device.upload(Words{1});
    device.launch(add, Grid::cover(1), x, x, 1U);
    EXPECT_EQ(x.download(), Words{2});
  }

  const Application application;
  const Device device = webgpu::adopt(application.setup());
};

TEST_F(WebGpuFailures, ABindingPastTheLimit) {
  constexpr std::size_t kLimit = 134'217'728 / 4;
  const auto x = device.empty<std::uint32_t>(151'781'376 / 4);
  const auto launch_on = [&](const Buffer<std::uint32_t>& part) { device.launch(add, Grid::cover(1), part, part, 1U); };
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"151781376", "134217728"}, [&] { launch_on(x); }));
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"offset 4", "134217728"}, [&] { launch_on(x.slice(1, kLimit)); }));

  const auto last = x.slice(x.size() - 1, 1);
  last.upload(Words{4});
  launch_on(last);
  EXPECT_EQ(last.download(), Words{5});
}

TEST_F(WebGpuFailures, TooManyBindings) {
  using X = In<float>;
  const Kernel nine{"nine", [](X a, X b, X c, X d, X e, X f, X g, X h, Out<float> y) {
                      y[0] = a[0] + b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0];
                    }};
  const auto x = [&] { return device.zeros<float>(1); };
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"9", "8"},
                     [&] { device.launch(nine, Grid::cover(1), x(), x(), x(), x(), x(), x(), x(), x(), x()); }));
  expect_still_works();
}

TEST_F(WebGpuFailures, AnAllocationPastTheLimit) {
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"1099511627776", "268435456"},
                     [&] { static_cast<void>(device.empty<std::uint8_t>(std::size_t{1} << 40U)); }));
  expect_still_works();
}

// A software adapter's limit is below its memory, so this is the text from a GPU whose limit is above.
TEST(WebGpuRefusals, BlameMemoryOnlyIfThatIsTheRootCause) {
  const std::string opening = "Validation Error\n\nCaused by:\n  In wgpuDeviceCreateBuffer\n";
  EXPECT_TRUE(webgpu::blames_memory(opening + "    Not enough memory left.\n"));
  EXPECT_FALSE(webgpu::blames_memory(opening + "    Not enough memory left.\n      Parent device is lost\n"));
  EXPECT_FALSE(webgpu::blames_memory(""));
}

TEST_F(WebGpuFailures, AShaderThatTheCompilerRefuses) {
  webgpu::PipelineFactory factory(backend_of(device).context());
  const wgsl::Shader shader{.source = "@compute @workgroup_size(1) fn main() { let x = missing; }",
                            .entry_point = "main"};
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"'broken'", "missing"}, [&] { factory.create("broken", shader); }));
  expect_still_works();
}

TEST_F(WebGpuFailures, ABufferThatTheApplicationDestroysWhileALaunchIsPending) {
  const auto buffer = application.create_buffer(4, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc);
  const auto x = webgpu::import_buffer(device, {buffer.get(), 0, 4}, DType::U32).as<std::uint32_t>();
  device.launch(add, Grid::cover(1), x, x, 1U);
  wgpuBufferDestroy(buffer.get());
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"destroyed"}, [&] { device.sync(); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"destroyed"}, [&] { static_cast<void>(x.download()); }));
  expect_still_works();
}

TEST_F(WebGpuFailures, AnEventThrowsTheFailureOfItsOwnWorkOnly) {
  const auto buffer = application.create_buffer(4, WGPUBufferUsage_Storage);
  const auto x = webgpu::import_buffer(device, {buffer.get(), 0, 4}, DType::U32).as<std::uint32_t>();
  device.launch(add, Grid::cover(1), x, x, 1U);
  const Event good = device.stream().record();
  webgpu::flush(device);
  device.launch(add, Grid::cover(1), x, x, 1U);
  const Event bad = device.stream().record();
  wgpuBufferDestroy(buffer.get());
  while (!bad.is_done()) std::this_thread::yield();
  good.wait();
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"destroyed"}, [&] { bad.wait(); }));
  expect_still_works();
}

TEST_F(WebGpuFailures, ADeviceThatIsLostDuringADownload) {
  const Event arrived = device.upload(Words{1}).download_async(device.host_buffer<std::uint32_t>(1));
  wgpuDeviceDestroy(application.setup().device);
  EXPECT_TRUE(throws(ErrorKind::Device, {"is lost"}, [&] { arrived.wait(); }));
  EXPECT_TRUE(arrived.is_done());
}

void expect_loss_is_reported(const Device& device) {
  const auto x = device.upload(Words{1});
  device.launch(add, Grid::cover(1), x, x, 1U);
  wgpuDeviceDestroy(webgpu::setup_of(device).device);
  const auto says_lost = [&](const std::function<void()>& action) {
    return throws(ErrorKind::Device, {"is lost", device.properties().name}, action);
  };
  EXPECT_TRUE(says_lost([&] { device.sync(); }));
  EXPECT_TRUE(says_lost([&] { device.sync(); }));
  EXPECT_TRUE(says_lost([&] { static_cast<void>(x.download()); }));
  EXPECT_TRUE(says_lost([&] { static_cast<void>(device.empty<float>(1)); }));
  EXPECT_TRUE(says_lost([&] { device.launch(add, {.cubes = 1, .units = 3}, x, x, 1U); }));
  EXPECT_TRUE(says_lost([&] {
    x.upload(Words{2});
    x.fill(0);
    device.launch(add, Grid::cover(1), x, x, 1U);
    device.sync();
  }));
  EXPECT_TRUE(says_lost([&] { webgpu::adopt(webgpu::setup_of(device)); }));
}

TEST_F(WebGpuFailures, ALostDevice) {
  expect_loss_is_reported(device);
  expect_loss_is_reported(Device::open("webgpu"));
}

}  // namespace
}  // namespace cubelet::test
