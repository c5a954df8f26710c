// Choosing an adapter by name and by CubeCL's variables.
#include <cstdlib>

#include "application.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

class WebGpuOpening : public testing::Test {
 protected:
  void TearDown() override {
    unsetenv("CUBECL_WGPU_DEVICE");
    unsetenv("CUBECL_WGPU_DEFAULT_DEVICE");
  }

  static void open_plain() { Device::open("webgpu"); }
};

// The best adapter as Cubelet and as CubeCL spell it.
std::pair<std::string, std::string> best_adapter() {
  switch (Device::open("webgpu:0").properties().kind) {
    case DeviceKind::DiscreteGpu: return {"discrete", "discreteGPU(0)"};
    case DeviceKind::IntegratedGpu: return {"integrated", "IntegratedGpu(0)"};
    case DeviceKind::VirtualGpu: return {"virtual", "VirtualGpu(0)"};
    default: return {"software", "CPU"};
  }
}

TEST_F(WebGpuOpening, ChoosesByKindNumberAndGraphicsApi) {
  const DeviceProperties best = Device::open("webgpu").properties();
  const std::string name = "WebGPU: " + best.architecture + ":" + best_adapter().first + ":0";
  EXPECT_EQ(Device::open(name).properties().name, best.name);
  EXPECT_TRUE(
      throws(ErrorKind::Unavailable, {"webgpu:discrete:99", best.name}, [] { Device::open("webgpu:discrete:99"); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"opengl", "no-f16", "dx12"}, [] { Device::open("webgpu:opengl"); }));
  const char* foreign = best.architecture == "metal" ? "webgpu:dx12" : "webgpu:metal";
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"no adapters"}, [&] { Device::open(foreign); }));
}

TEST_F(WebGpuOpening, CubeClsVariablesPickTheAdapterOfAPlainName) {
  const DeviceProperties best = Device::open("webgpu").properties();
  for (const char* variable : {"CUBECL_WGPU_DEVICE", "CUBECL_WGPU_DEFAULT_DEVICE"}) {
    setenv(variable, best_adapter().second.c_str(), 1);
    EXPECT_EQ(Device::open("webgpu").properties().name, best.name);
    setenv(variable, "VirtualGpu(7)", 1);
    EXPECT_TRUE(throws(ErrorKind::Unavailable, {variable, "VirtualGpu(7)", best.name}, open_plain));
    for (const char* malformed : {"DiscreteGpu", "DiscreteGpu()", "DiscreteGpu(-1)", "Cpu(0)", "gpu(0)"}) {
      setenv(variable, malformed, 1);
      EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {variable, malformed, "IntegratedGpu(N)", best.name}, open_plain));
    }
    EXPECT_EQ(Device::open("webgpu:0").properties().name, best.name) << "an adapter named in code wins";
  }
}

TEST_F(WebGpuOpening, OpensAsynchronously) {
  std::future<Device> good = webgpu::open_async();
  std::future<Device> bad = webgpu::open_async("webgpu:99");
  EXPECT_EQ(good.get().upload(std::vector{1, 2}).download(), (std::vector{1, 2}));
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"webgpu:99"}, [&] { bad.get(); }));
}

TEST(WebGpuAdapters, AGpuWithTwoDriversIsListedOnceAndTwoLikeCardsTwice) {
  const auto card = [](std::uint32_t model, const char* driver, DeviceKind kind = DeviceKind::DiscreteGpu) {
    return webgpu::AdapterInfo{.kind = kind, .vendor = 0x1002, .model = model, .driver = driver};
  };
  using Places = std::vector<std::size_t>;
  const auto listed = [](const std::vector<webgpu::AdapterInfo>& all) { return webgpu::distinct_adapters(all); };
  EXPECT_EQ(listed({}), Places{});
  EXPECT_EQ(listed({card(1, "radv"), card(1, "amdvlk")}), Places{0});
  EXPECT_EQ(listed({card(1, "radv"), card(1, "radv")}), (Places{0, 1}));
  EXPECT_EQ(listed({card(1, "radv"), card(1, "amdvlk"), card(1, "radv"), card(1, "amdvlk")}), (Places{0, 2}));
  EXPECT_EQ(listed({card(1, "radv"), card(1, "amdvlk"), card(1, "amdvlk")}), (Places{1, 2}));
  EXPECT_EQ(listed({card(1, "radv"), card(1, "amdvlk"), card(2, "amdvlk")}), (Places{0, 2}));
  EXPECT_EQ(listed({card(0, "old", DeviceKind::Software), card(0, "new", DeviceKind::Software)}), (Places{0, 1}));
}

TEST(WebGpuLibraryDeathTest, AMissingLibraryIsAnErrorThatSaysWhatWasTried) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has not opened the library yet.
  const auto open_without = [] {
    setenv("CUBELET_WGPU_LIBRARY", "/no/such/library", 1);
    const bool said =
        throws(ErrorKind::Unavailable, {"wgpu-native", "/no/such/library"}, [] { Device::open("webgpu"); });
    std::_Exit(said ? 0 : 1);
  };
  EXPECT_EXIT(open_without(), testing::ExitedWithCode(0), "");
}

// A driver's handles are left alone late in `exit`, which a leak checker in the child would report.
void expect_handles_to_be_left() { setenv("LSAN_OPTIONS", "detect_leaks=0", 1); }

// The buffer is older than its device, so it closes that device late in `exit`.
template <class Body>
void leave_queued(Body body) {
  static std::optional<Buffer<int>> early;
  const Device device = Device::open("webgpu");
  early = device.zeros<int>(1);
  device.launch(Kernel{"queued", body}, Grid{.cubes = 1, .units = 1}, *early);
}

TEST(WebGpuExitDeathTest, IsQuietAfterAnEarlierDeviceWasClosed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  expect_handles_to_be_left();
  const auto reopen = [] {
    Device::open("webgpu");
    leave_queued([](Out<int> y) { y[0] = 1; });
    std::exit(0);
  };
  EXPECT_EXIT(reopen(), testing::ExitedWithCode(0), "");
}

TEST(WebGpuExitDeathTest, SaysThatALogCanNoLongerBeRead) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  expect_handles_to_be_left();
  const auto leave_unread = [] {
    leave_queued([](Out<int> y) { print("{}\n", y[0]); });
    std::exit(0);
  };
  EXPECT_EXIT(leave_unread(), testing::ExitedWithCode(0), "is exiting");
}

}  // namespace
}  // namespace cubelet::test
