// Sharing devices and buffers with an application, whose side is played by the back end's own plain wrappers.
#include <thread>

#include "backends/vulkan/batch.hpp"
#include "backends/vulkan/block.hpp"
#include "backends/vulkan/spy.hpp"
#include "support/errors.hpp"

namespace cubelet::vulkan {
namespace {

using test::kAdd;
using test::open_validated;
using test::throws;
using Numbers = std::vector<std::uint32_t>;

Numbers add_one(const Device& device, const Numbers& numbers) {
  const auto buffer = device.upload(numbers);
  device.launch(kAdd, Grid::cover(numbers.size()), buffer, buffer, 1U);
  return buffer.download();
}

// A device of the application's own, on the instance and adapter of `setup`.
vulkan::Setup with_new_device(Setup setup, const VkDeviceCreateInfo& info) {
  const InstanceApi api(setup.get_instance_proc_addr, setup.instance);
  check(api.vkCreateDevice(setup.adapter, &info, nullptr, &setup.device), "create a device");
  const DeviceApi vk(api, setup.device);
  vk.vkGetDeviceQueue(setup.device, setup.queue_family, 0, &setup.queue);
  setup.create_info = &info;
  setup.owner = std::shared_ptr<void>(
      setup.device, [vk, instance = setup.owner](VkDevice device) { vk.vkDestroyDevice(device, nullptr); });
  return setup;
}

Context context_of(const vulkan::Setup& setup) {
  return {InstanceApi(setup.get_instance_proc_addr, setup.instance),
          {setup.instance, setup.adapter, setup.device, setup.queue, setup.queue_family},
          enabled_features(setup.create_info),
          setup.owner};
}

// Submits a copy with no barrier of its own.
class ApplicationCopy {
 public:
  ApplicationCopy(const Context& context, const BufferRange& from, const BufferRange& to) : batch_(context) {
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    const VkBufferCopy region{from.offset, to.offset, from.bytes};
    VkCommandBuffer commands = batch_.commands();
    context.vk.vkBeginCommandBuffer(commands, &begin);
    context.vk.vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
    context.vk.vkEndCommandBuffer(commands);
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check(context.vk.vkQueueSubmit(context.handles.queue, 1, &info, VK_NULL_HANDLE), "submit");
  }

 private:
  Batch batch_;
};

TEST(VulkanInterop, AnAdoptedDeviceUsesOnlyWhatItWasCreatedWith) {
  const Device validator = open_validated();
  VkDeviceCreateInfo info = *setup_of(validator).create_info;
  info.pNext = nullptr;
  info.enabledExtensionCount = 0;
  {
    const Device bare = adopt(with_new_device(setup_of(validator), info));
    EXPECT_FALSE(bare.properties().has_int64);
    EXPECT_EQ(import_usage(bare) & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, 0U);
    EXPECT_EQ(add_one(bare, {1, 2}), (Numbers{2, 3}));
  }
  const VkPhysicalDeviceFeatures features{.shaderInt64 = VK_TRUE};
  const VkPhysicalDeviceBufferDeviceAddressFeatures address{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, .bufferDeviceAddress = VK_TRUE};
  info.pEnabledFeatures = &features;
  info.pNext = &address;
  {
    const Device some = adopt(with_new_device(setup_of(validator), info));
    EXPECT_TRUE(some.properties().has_int64);
    EXPECT_FALSE(some.properties().has_f64);
    EXPECT_NE(import_usage(some) & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, 0U);
    EXPECT_EQ(add_one(some, {1, 2}), (Numbers{2, 3}));
  }
  validator.sync();
}

TEST(VulkanInterop, AdoptingAgainAtTheSameAddressConfusesNothing) {
  const Device owner = open_validated();
  vulkan::Setup setup = setup_of(owner);
  setup.owner = nullptr;
  std::uint64_t last_id = owner.id();
  for (int turn = 0; turn < 3; ++turn) {
    const Device device = adopt(setup);
    EXPECT_GT(device.id(), std::exchange(last_id, device.id()));
    EXPECT_EQ(add_one(device, {7}), Numbers{8});
    EXPECT_EQ(device.stats().compilations, 1U);
  }
  EXPECT_EQ(add_one(owner, {7}), Numbers{8}) << "what was borrowed is still there";
}

TEST(VulkanInterop, ALiveSetupCanBeAdoptedTwiceAndOutlivesItsDevice) {
  const vulkan::Setup setup = setup_of(open_validated());
  const Device first = adopt(setup);
  const Device second = adopt(setup);
  const auto work = [](const Device& device) {
    for (std::uint32_t turn = 0; turn < 30; ++turn) EXPECT_EQ(add_one(device, {turn}), Numbers{turn + 1});
  };
  std::thread other(work, second);
  work(first);
  other.join();
  const std::mutex* of_first = lock_queue(first).mutex();
  EXPECT_EQ(lock_queue(second).mutex(), of_first);
  const auto foreign = first.zeros<std::uint32_t>(1);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"belongs to"}, [&] { export_buffer(second, foreign); }));
}

// With descriptors, the validation layer sees the kernels' accesses too.
TEST(VulkanInterop, BuffersCrossBothWaysInTheOrderOfSubmission) {
  for (const char* options : {"", "no-device-address"}) {
    const Device device = open_validated(options);
    const Context application = context_of(setup_of(device));
    const std::shared_ptr<Block> theirs = device_block(application, 64);
    const BufferRange their_range{theirs->buffer, 20, 12, theirs->usage};

    const auto ours = device.upload(Numbers{0, 10, 20, 30});
    device.launch(kAdd, Grid::cover(4), ours, ours, 1U);
    flush(device);
    const ApplicationCopy copy(application, export_buffer(device, ours.slice(1, 3)), their_range);

    const auto imported = import_buffer(device, their_range, DType::U32).as<std::uint32_t>();
    device.launch(kAdd, Grid::cover(3), imported, imported, 100U);
    EXPECT_EQ(imported.download(), (Numbers{111, 121, 131}));
    EXPECT_EQ(export_buffer(device, imported).buffer, theirs->buffer);
  }
}

TEST(VulkanInterop, AnImportHoldsItsOwnerUntilItsWorkHasRun) {
  const Device device = open_validated();
  const Context application = context_of(setup_of(device));
  std::weak_ptr<const void> owner;
  {
    const std::shared_ptr<Block> theirs = device_block(application, 64);
    owner = theirs;
    import_buffer(device, {theirs->buffer, 0, 64, theirs->usage, theirs}, DType::U32).as<std::uint32_t>().fill(5);
  }
  EXPECT_FALSE(owner.expired());
  device.sync();
  EXPECT_TRUE(owner.expired());
}

TEST(VulkanInterop, AnExportKeepsItsBytesFromThePool) {
  const Device device = open_validated();
  const auto neighbour = device.zeros<std::uint32_t>(2);
  BufferRange range = export_buffer(device, device.upload(Numbers{1, 2}));
  EXPECT_EQ(range.buffer, export_buffer(device, neighbour).buffer);
  EXPECT_NE(range.offset, export_buffer(device, neighbour).offset);
  EXPECT_EQ(range.offset % 256, 0U);
  std::ignore = device.zeros<std::uint32_t>(2);

  auto imported = import_buffer(device, std::exchange(range, {}), DType::U32).as<std::uint32_t>();
  std::ignore = device.zeros<std::uint32_t>(2);
  EXPECT_EQ(imported.download(), (Numbers{1, 2}));
  imported.fill(3);
  imported = {};
  EXPECT_EQ(device.stats().used_bytes, 256U) << "queued work holds no buffer, or the device would own itself";
}

TEST(VulkanInterop, WorkOnADroppedBufferDoesNotLandOnAnExportOfItsBytes) {
  const Device device = open_validated();
  const Context application = context_of(setup_of(device));
  const auto source = device.upload(Numbers{1, 2});
  const BufferRange from = export_buffer(device, source);
  device.sync();
  device.empty<std::uint32_t>(2).fill(9);
  const auto target = device.empty<std::uint32_t>(2);
  const ApplicationCopy copy(application, from, export_buffer(device, target));
  EXPECT_EQ(target.download(), (Numbers{1, 2}));
}

TEST(VulkanInterop, ImportsOfTheSameBytesAreSeenToOverlap) {
  for (const char* options : {"", "no-device-address"}) {
    const Device device = open_validated(options);
    const auto before = device.zeros<std::uint32_t>(1);  // So that the next is not at the start of its VkBuffer.
    const auto original = device.empty<std::uint32_t>(5);
    const auto import_it = [&] {
      return import_buffer(device, export_buffer(device, original), DType::U32).as<std::uint32_t>();
    };
    const Kernel reread{"reread", [](In<std::uint32_t> x, Out<std::uint32_t> y) {
                          y[1] = x[0];
                          y[0] = 40;
                          y[2] = x[0];
                        }};
    for (const auto& first : {original, import_it()}) {
      const auto second = import_it();
      first.upload(Numbers{1, 2, 3, 4, 5});
      device.copy(first.slice(0, 4), second.slice(1, 4));
      EXPECT_EQ(first.download(), (Numbers{1, 1, 2, 3, 4}));
      device.launch(reread, Grid{.cubes = 1, .units = 1}, first, second);
      EXPECT_EQ(first.download(), (Numbers{40, 1, 40, 3, 4}));
      EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"overlap in part"},
                         [&] { device.launch(kAdd, Grid::cover(3), first.slice(0, 3), second.slice(1, 3), 1U); }));
      device.launch(kAdd, Grid::cover(2), first.slice(0, 2), second.slice(2, 2), 1U);
      EXPECT_EQ(first.download(), (Numbers{40, 1, 41, 2, 4}));
    }
  }
}

TEST(VulkanInterop, BadImportsAreNamed) {
  const Device device = open_validated();
  const auto buffer = device.empty<float>(4);
  const BufferRange good = export_buffer(device, buffer);
  const auto refuses = [&](const char* text, const BufferRange& range, DType dtype = DType::F32) {
    return throws(ErrorKind::InvalidArgument, {text}, [&] { import_buffer(device, range, dtype); });
  };
  EXPECT_TRUE(refuses("null", {}));
  EXPECT_TRUE(refuses("as none", good, DType::None));
  EXPECT_TRUE(refuses("8 bytes at offset 2", {good.buffer, 2, 8, good.usage}));
  EXPECT_TRUE(refuses("ends at byte 16777216", {good.buffer, 0, 1 << 24, good.usage}));
  EXPECT_TRUE(refuses("import_usage", {good.buffer, 0, 16, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT}));
  EXPECT_TRUE(import_buffer(device, {good.buffer, 0, 0, good.usage}, DType::F32).empty());
}

TEST(VulkanInterop, BadSetupsAreNamed) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"no instance"}, [] { adopt({}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"check device"}, [] { setup_of(Device::open("check")); }));
  vulkan::Setup setup = setup_of(Device::open("vulkan"));
  setup.queue_family = 99;
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"queue family 99"}, [&] { adopt(setup); }));
}

TEST(VulkanInterop, OpeningHasAnAsynchronousForm) {
  std::future<Device> good = open_async();
  std::future<Device> bad = open_async("vulkan:virtual:7");
  EXPECT_EQ(add_one(good.get(), {1}), Numbers{2});
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"The adapters are"}, [&] { bad.get(); }));
}

}  // namespace
}  // namespace cubelet::vulkan
