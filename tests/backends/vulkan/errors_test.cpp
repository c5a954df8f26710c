// Adapters, limits, and failures of the driver.
#include "support/errors.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "backends/vulkan/instance.hpp"
#include "backends/vulkan/spy.hpp"

namespace cubelet::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

TEST(VulkanErrors, AnAdapterThatIsNotThereListsThoseThatAre) {
  const std::string name = Device::open("vulkan:0").properties().name;
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"vulkan:discrete:9", name}, [] { Device::open("vulkan:discrete:9"); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'no-f17'", "no-f16", name}, [] { Device::open("vulkan:no-f17"); }));
}

// A machine with two drivers for one card, a second card of that model, and two manifests of a lavapipe with no UUID.
TEST(VulkanAdapters, NoGpuIsListedTwice) {
  struct Fake {
    std::string name;
    VkPhysicalDeviceType type;
    std::uint8_t uuid;
  };
  constexpr auto kCard = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  constexpr auto kSoftware = VK_PHYSICAL_DEVICE_TYPE_CPU;
  static std::vector<Fake> fakes{{"card", kCard, 1},        {"card (Mesa)", kCard, 1}, {"card", kCard, 2},
                                 {"no id", kCard, 0},       {"no id", kCard, 0},       {"llvmpipe", kSoftware, 0},
                                 {"llvmpipe", kSoftware, 0}};
  const vulkan::Setup setup = vulkan::setup_of(open_validated());
  vulkan::InstanceApi api(setup.get_instance_proc_addr, setup.instance);
  api.vkEnumeratePhysicalDevices = [](VkInstance, std::uint32_t* count, VkPhysicalDevice* adapters) {
    *count = fakes.size();
    for (std::size_t at = 0; adapters != nullptr && at < fakes.size(); ++at)
      adapters[at] = reinterpret_cast<VkPhysicalDevice>(&fakes[at]);
    return VK_SUCCESS;
  };
  api.vkGetPhysicalDeviceProperties = [](VkPhysicalDevice adapter, VkPhysicalDeviceProperties* properties) {
    const Fake& fake = *reinterpret_cast<Fake*>(adapter);
    *properties = {.apiVersion = VK_API_VERSION_1_2, .deviceType = fake.type};
    fake.name.copy(properties->deviceName, fake.name.size());
  };
  api.vkGetPhysicalDeviceProperties2 = [](VkPhysicalDevice adapter, VkPhysicalDeviceProperties2* properties) {
    static_cast<VkPhysicalDeviceIDProperties*>(properties->pNext)->deviceUUID[3] =
        reinterpret_cast<Fake*>(adapter)->uuid;
  };
  api.vkGetPhysicalDeviceQueueFamilyProperties = [](VkPhysicalDevice, std::uint32_t* count,
                                                    VkQueueFamilyProperties* families) {
    *count = 1;
    if (families != nullptr) families->queueFlags = VK_QUEUE_COMPUTE_BIT;
  };
  std::vector<std::ptrdiff_t> listed;
  std::ranges::transform(vulkan::usable_adapters(api, setup.instance).handles, std::back_inserter(listed),
                         [](VkPhysicalDevice adapter) { return reinterpret_cast<Fake*>(adapter) - fakes.data(); });
  EXPECT_EQ(listed, (std::vector<std::ptrdiff_t>{0, 2, 3, 4, 5}));
}

TEST(VulkanErrors, ABindingPastTheLimitGivesBothNumbers) {
  const Device device = open_validated("no-device-address");
  const std::uint64_t most = device.properties().max_binding_bytes;
  if (most > 1U << 28U) GTEST_SKIP() << "a buffer past this device's limit would take too much memory";
  const auto large = device.empty<std::uint32_t>(most / 4 + 1);
  const auto small = device.zeros<std::uint32_t>(1);
  for (const auto& argument : {large, large.slice(1, most / 4)}) {
    EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {std::to_string(most + 4), std::to_string(most)},
                       [&] { device.launch(kAdd, Grid::cover(1), argument, small, 1U); }));
  }
  large.slice(0, 1).fill(6);
  device.launch(kAdd, Grid::cover(1), large.slice(0, most / 4), small, 1U);
  EXPECT_EQ(small.download(), Numbers{7});
}

TEST(VulkanErrors, TooMuchMemoryGivesTheNumber) {
  const Device device = open_validated();
  const std::uint64_t bytes = device.properties().memory_bytes / 256 * 256 + 256;  // The pool would round any other.
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {std::to_string(bytes)},
                     [&] { std::ignore = device.empty<std::uint8_t>(bytes); }));
  EXPECT_EQ(device.upload(Numbers{3}).download(), Numbers{3});
}

TEST(VulkanErrors, TooMuchPinnedMemoryGivesTheNumber) {
  const Device device = open_validated();
  constexpr std::uint64_t kBytes = std::uint64_t{1} << 60U;
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {std::to_string(kBytes)},
                     [&] { std::ignore = device.host_buffer<std::byte>(kBytes); }));
}

TEST(VulkanErrors, AnAllocationThatFailsIsTriedAgainAfterQueuedWork) {
  const Spy spy;
  std::ignore = spy.device().zeros<std::uint32_t>(100);
  spy.device().trim();
  Spy::fail("vkAllocateMemory", VK_ERROR_OUT_OF_DEVICE_MEMORY);
  const auto kept = spy.device().empty<std::uint32_t>(100);
  EXPECT_EQ(Spy::calls("vkFreeMemory"), 1);

  Spy::fail("vkAllocateMemory", VK_ERROR_OUT_OF_DEVICE_MEMORY, 100);
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"16777216 bytes", "out of memory"},
                     [&] { std::ignore = spy.device().empty<std::uint8_t>(16 << 20); }));
  Spy::fail("vkAllocateMemory", VK_SUCCESS, 0);
  kept.fill(9);
  EXPECT_EQ(kept.download(), Numbers(100, 9));
}

TEST(VulkanErrors, TooManyBindingsGiveBothNumbers) {
  const Spy spy("no-device-address",
                {.properties = [](auto& adapter) { adapter.limits.maxPerStageDescriptorStorageBuffers = 2; }});
  const Device& device = spy.device();
  const auto x = device.upload(Numbers{1});
  const auto y = device.upload(Numbers{2});
  const auto z = device.upload(Numbers{3});
  const Kernel sum{"sum", [](In<std::uint32_t> a, In<std::uint32_t> b, Out<std::uint32_t> c) { c[0] = a[0] + b[0]; }};
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"'sum'", "3 buffers", "at most 2"},
                     [&] { device.launch(sum, Grid::cover(1), x, y, z); }));
  const Kernel differ{"differ", [](In<std::uint32_t> a, In<std::uint32_t> b) { assert_(a[0] != b[0]); }};
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"'differ'", "3 buffers", "at most 2"},
                     [&] { device.launch(differ, Grid::cover(1), x, y); }));
  device.launch(kAdd, Grid::cover(1), x, z, 10U);
  EXPECT_EQ(z.download(), Numbers{11});
}

TEST(VulkanErrors, AFailedCompileNamesTheKernelEachTime) {
  const Spy spy;
  const auto x = spy.device().upload(Numbers{1});
  const auto launch = [&] { spy.device().launch(kAdd, Grid::cover(1), x, x, 1U); };
  Spy::fail("vkCreateComputePipelines", VK_ERROR_UNKNOWN, 2);
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"'add'", "VkResult -13"}, launch));
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"'add'", "VkResult -13"}, launch));
  EXPECT_EQ(x.download(), Numbers{1});
}

TEST(VulkanErrors, ALostDeviceFailsEveryLaterCallAndGetsNoMoreWork) {
  for (const char* function : {"vkQueueSubmit", "vkWaitForFences"}) {
    const Spy spy;
    const Device& device = spy.device();
    const auto x = device.upload(Numbers{1});
    const auto y = device.empty<std::uint32_t>(1);
    const auto host = device.host_buffer<std::uint32_t>(1);
    const Event pending = device.stream().record();
    Spy::fail(function, VK_ERROR_DEVICE_LOST);
    const std::vector<std::function<void()>> calls{[&] { device.sync(); },
                                                   [&] { device.launch(kAdd, Grid::cover(1), x, x, 1U); },
                                                   [&] { std::ignore = x.download(); },
                                                   [&] { x.upload(Numbers{2}); },
                                                   [&] { x.fill(3); },
                                                   [&] { device.copy(x, y); },
                                                   [&] { x.download_async(host); },
                                                   [&] { std::ignore = device.stream().record(); },
                                                   [&] { std::ignore = device.time([] {}); },
                                                   [&] { std::ignore = pending.is_done(); },
                                                   [&] { pending.wait(); },
                                                   [&] { vulkan::flush(device); },
                                                   [&] { device.sync(); }};
    for (const auto& call : calls) EXPECT_TRUE(throws(ErrorKind::Device, {"lost"}, call)) << &call - calls.data();
    EXPECT_EQ(Spy::calls("vkQueueSubmit"), 1);
  }
}

TEST(VulkanErrors, ALossThatAPollFindsStopsTheOpenBatch) {
  const Spy spy;
  const Device& device = spy.device();
  const auto x = device.zeros<std::uint32_t>(1);
  const Event submitted = device.stream().record();
  vulkan::flush(device);
  Spy::fail("vkGetFenceStatus", VK_NOT_READY, 1000);
  x.fill(1);
  Spy::fail("vkGetFenceStatus", VK_ERROR_DEVICE_LOST);
  EXPECT_TRUE(throws(ErrorKind::Device, {"lost"}, [&] { std::ignore = submitted.is_done(); }));
  EXPECT_TRUE(throws(ErrorKind::Device, {"lost"}, [&] { x.fill(2); }));
  EXPECT_TRUE(throws(ErrorKind::Device, {"lost"}, [&] { device.sync(); }));
  EXPECT_EQ(Spy::calls("vkQueueSubmit"), 1);
}

TEST(VulkanErrors, AForkedChildCannotOpenADevice) {
  const Device device = Device::open("vulkan");
  const pid_t child = fork();
  if (child == 0) _exit(throws(ErrorKind::Device, {"fork"}, [] { Device::open("vulkan"); }) ? 0 : 1);
  int status = 1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace cubelet::test
