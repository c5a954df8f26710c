// Doing without each optional feature changes no result.
#include "application.hpp"
#include "samples.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

void expect_right_results(const Device& device) {
  static const auto expected = run_samples(Device::open("check"));
  for (const auto& [name, bytes] : run_samples(device)) EXPECT_EQ(bytes, expected.at(name)) << name;
}

struct Switch {
  std::string option;
  std::uint32_t feature;
};

class WebGpuWithout : public testing::TestWithParam<Switch> {};

TEST_P(WebGpuWithout, TheDeviceLacksTheFeatureAndResultsStay) {
  const Device device = Device::open("webgpu:" + GetParam().option);
  EXPECT_FALSE(backend_of(device).context().has(GetParam().feature));
  expect_right_results(device);
}

INSTANTIATE_TEST_SUITE_P(Each, WebGpuWithout,
                         testing::Values(Switch{"no-f16", WGPUFeatureName_ShaderF16},
                                         Switch{"no-f64", WGPUNativeFeature_ShaderF64},
                                         Switch{"no-int64", WGPUNativeFeature_ShaderInt64},
                                         Switch{"no-subgroups", WGPUNativeFeature_Subgroup},
                                         Switch{"no-subgroup-barrier", WGPUNativeFeature_SubgroupBarrier},
                                         Switch{"no-push-constants", WGPUNativeFeature_PushConstants},
                                         Switch{"no-timestamps", WGPUFeatureName_TimestampQuery}),
                         [](const auto& test) {
                           std::string name = test.param.option.substr(3);
                           std::replace(name.begin(), name.end(), '-', '_');
                           return name;
                         });

TEST(WebGpuFeatures, APlainDeviceHasAllThatItsAdapterOffers) {
  const Device device = Device::open("webgpu");
  const webgpu::Setup setup = webgpu::setup_of(device);
  for (const std::uint32_t number : std::initializer_list<std::uint32_t>{
           WGPUFeatureName_ShaderF16, WGPUFeatureName_TimestampQuery, WGPUNativeFeature_ShaderF64,
           WGPUNativeFeature_ShaderInt64, WGPUNativeFeature_Subgroup, WGPUNativeFeature_PushConstants}) {
    const auto feature = static_cast<WGPUFeatureName>(number);
    EXPECT_EQ(wgpuDeviceHasFeature(setup.device, feature), wgpuAdapterHasFeature(setup.adapter, feature)) << number;
  }
  WGPULimits offered{};
  wgpuAdapterGetLimits(setup.adapter, &offered);
  EXPECT_EQ(device.properties().max_shared_bytes, offered.maxComputeWorkgroupStorageSize);
  EXPECT_EQ(backend_of(device).context().limits().maxBufferSize, offered.maxBufferSize);
  expect_right_results(device);
}

TEST(WebGpuFeatures, PlanesWorkWhenTheirWidthIsKnownOnlyAtRunTime) {
  const Device device = Device::open("webgpu:no-fixed-planes");
  if (device.properties().max_plane_dim == 1) GTEST_SKIP() << "the adapter has no subgroups";
  EXPECT_LT(device.properties().min_plane_dim, device.properties().max_plane_dim);
  expect_right_results(device);
}

TEST(WebGpuFeatures, AnAdoptedDeviceUsesOnlyWhatItWasCreatedWith) {
  const Application application;
  const Device device = webgpu::adopt(application.setup());
  EXPECT_FALSE(device.properties().has_int64);
  EXPECT_EQ(device.properties().max_plane_dim, 1);
  EXPECT_EQ(device.properties().max_buffers, 8);
  expect_right_results(device);
}

TEST(WebGpuFeatures, AKernelThatNeedsAMissingTypeIsRefused) {
  const Kernel third{"third", [](Out<double> x) { x[0] /= 3; }};
  const Device device = Device::open("webgpu:no-f64");
  EXPECT_TRUE(
      throws(ErrorKind::Unsupported, {"f64"}, [&] { device.launch(third, Grid::cover(1), device.zeros<double>(1)); }));
}

}  // namespace
}  // namespace cubelet::test
