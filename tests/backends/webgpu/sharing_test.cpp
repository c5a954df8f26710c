// Devices and buffers that cross between Cubelet and an application.
#include "application.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using Words = std::vector<std::uint32_t>;

const WGPUBufferUsage kEveryUse = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

Buffer<std::uint32_t> import_words(const Device& device, const webgpu::BufferRange& range) {
  return webgpu::import_buffer(device, range, DType::U32).as<std::uint32_t>();
}

TEST(WebGpuSharing, TheApplicationSeesWhatWasFlushedAndCubeletWhatItSubmitted) {
  const Device device = Device::open("webgpu");
  const webgpu::Setup setup = webgpu::setup_of(device);
  const auto x = device.upload(Words{1, 2, 3});
  const webgpu::BufferRange range = webgpu::export_buffer(device, x.slice(1, 2));
  device.launch(add, Grid::cover(3), x, x, 10U);
  webgpu::flush(device);
  EXPECT_EQ(read_words(setup, range), (Words{12, 13}));

  wgpuQueueWriteBuffer(setup.queue, range.buffer, range.offset, Words{50}.data(), 4);
  device.launch(add, Grid::cover(3), x, x, 1U);
  EXPECT_EQ(x.download(), (Words{12, 51, 14}));
}

TEST(WebGpuSharing, AnImportedBufferIsTheApplicationsMemoryAndOutlivesTheDevice) {
  const Application application;
  const auto buffer = application.create_buffer(16, kEveryUse);
  wgpuQueueWriteBuffer(application.setup().queue, buffer.get(), 0, Words{1, 2, 3, 4}.data(), 16);
  {
    const Device device = webgpu::adopt(application.setup());
    device.launch(add, Grid::cover(2), import_words(device, {buffer.get(), 0, 8}),
                  import_words(device, {buffer.get(), 8, 8}), 10U);
  }
  EXPECT_EQ(read_words(application.setup(), {buffer.get(), 0, 16}), (Words{1, 2, 11, 12}));
}

TEST(WebGpuSharing, VectorsReachTheEndOfABufferThatIsNoMultipleOfThem) {
  const Kernel count{"count", [](Out<Vector<std::uint32_t>> x) { x[absolute_pos()] += 1; }};
  const Application application;
  const Device device = webgpu::adopt(application.setup());
  const auto buffer = application.create_buffer(24, kEveryUse);
  const auto x = import_words(device, {buffer.get(), 0, 24});
  device.launch(count, Grid::cover(2), x.vectorized(4));
  EXPECT_EQ(x.download(), Words(6, 1));
}

TEST(WebGpuSharing, StorageIsTheOneUsageThatKernelsFillsAndCopiesNeed) {
  const Application application;
  const Device device = webgpu::adopt(application.setup());
  const auto buffer = application.create_buffer(8, WGPUBufferUsage_Storage);
  const auto x = import_words(device, {buffer.get(), 0, 8});
  const auto y = device.empty<std::uint32_t>(2);
  x.fill(0);
  device.launch(add, Grid::cover(2), x, x, 3U);
  device.copy(x, y);
  EXPECT_EQ(y.download(), (Words{3, 3}));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"CopySrc"}, [&] { static_cast<void>(x.download()); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"CopyDst"}, [&] { x.upload(Words{1, 2}); }));
}

TEST(WebGpuSharing, ABufferThatIsStillMappedFromItsCreationIsUnmapped) {
  const Application application;
  const Device device = webgpu::adopt(application.setup());
  const WGPUBufferDescriptor descriptor{.usage = kEveryUse, .size = 4, .mappedAtCreation = 1};
  const webgpu::Owned<WGPUBuffer> buffer(wgpuDeviceCreateBuffer(application.setup().device, &descriptor));
  *static_cast<std::uint32_t*>(wgpuBufferGetMappedRange(buffer.get(), 0, 4)) = 9;
  EXPECT_EQ(import_words(device, {buffer.get(), 0, 4}).download(), Words{9});
}

// `one` and `other` are the same four words.
void expect_overlap_is_seen(const Device& device, const Buffer<std::uint32_t>& one,
                            const Buffer<std::uint32_t>& other) {
  one.upload(Words{1, 2, 3, 4});
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"overlap in part"},
                     [&] { device.launch(add, Grid::cover(3), one.slice(0, 3), other.slice(1, 3), 1U); }));
  device.launch(add, Grid::cover(4), one, other, 10U);
  device.copy(one.slice(0, 3), other.slice(1, 3));
  EXPECT_EQ(one.download(), (Words{11, 11, 12, 13}));

  device.launch(add, Grid::cover(4), one, one, 1U);
  other.slice(0, 1).upload(Words{0});
  EXPECT_EQ(one.download(), (Words{0, 12, 13, 14})) << "an upload to one follows a launch on the other";
}

TEST(WebGpuSharing, TwoImportsOfOneBufferAreSeenToOverlap) {
  const Application application;
  const Device device = webgpu::adopt(application.setup());
  const auto buffer = application.create_buffer(32, kEveryUse);
  expect_overlap_is_seen(device, import_words(device, {buffer.get(), 0, 32}).slice(2, 4),
                         import_words(device, {buffer.get(), 8, 16}));
}

TEST(WebGpuSharing, ABufferAndAnImportOfItsExportAreSeenToOverlap) {
  const Device device = Device::open("webgpu");
  const auto x = device.empty<std::uint32_t>(6).slice(2, 4);
  expect_overlap_is_seen(device, x, import_words(device, webgpu::export_buffer(device, x)));
}

TEST(WebGpuSharing, AnExportedBufferIsTheApplicationsOnceItIsDropped) {
  const Device device = Device::open("webgpu");
  const auto y = device.empty<std::uint32_t>(1);
  const auto export_and_drop = [&](std::uint32_t value) {
    const auto x = device.upload(Words{value});
    device.launch(add, Grid::cover(1), x, y, 1U);
    WGPUBuffer buffer = webgpu::export_buffer(device, x).buffer;
    wgpuBufferAddRef(buffer);
    return webgpu::Owned<WGPUBuffer>(buffer);
  };
  const std::uint64_t reserved = device.stats().reserved_bytes;
  const auto kept = export_and_drop(10);
  wgpuBufferDestroy(export_and_drop(20).get());
  EXPECT_EQ(device.stats().reserved_bytes, reserved);
  EXPECT_EQ(device.upload(Words{30}).download(), Words{30});
  EXPECT_EQ(y.download(), Words{21});
  EXPECT_EQ(read_words(webgpu::setup_of(device), {kept.get(), 0, 4}), Words{10});
}

TEST(WebGpuSharing, AnExportedBufferThatIsDestroyedTooSoonIsAnError) {
  const Device device = Device::open("webgpu");
  const auto x = device.zeros<std::uint32_t>(1);
  wgpuBufferDestroy(webgpu::export_buffer(device, x).buffer);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"destroyed"}, [&] { device.sync(); }));
}

TEST(WebGpuSharing, AdoptingOneSetupTwiceGivesTwoDevices) {
  const Device owner = Device::open("webgpu");
  const Device first = webgpu::adopt(webgpu::setup_of(owner));
  const auto x = first.upload(Words{1});
  {
    const Device second = webgpu::adopt(webgpu::setup_of(owner));
    EXPECT_NE(first.id(), second.id());
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"device"}, [&] { second.launch(add, Grid::cover(1), x, x, 1U); }));
    webgpu::flush(first);
    const auto same = import_words(second, webgpu::export_buffer(first, x));
    second.launch(add, Grid::cover(1), same, same, 5U);
  }
  first.launch(add, Grid::cover(1), x, x, 1U);
  EXPECT_EQ(x.download(), Words{7});
}

TEST(WebGpuSharing, DevicesThatFollowEachOtherShareNoKernel) {
  std::uint64_t last_id = 0;
  for (std::uint32_t turn = 0; turn < 4; ++turn) {
    const Application application;
    const Device device = webgpu::adopt(application.setup());
    EXPECT_GT(device.id(), std::exchange(last_id, device.id()));
    const auto x = device.upload(Words{turn});
    device.launch(add, Grid::cover(1), x, x, 1U);
    EXPECT_EQ(x.download(), Words{turn + 1});
    EXPECT_EQ(device.stats().compilations, 1);
  }
}

TEST(WebGpuSharing, WrongArgumentsAreNamed) {
  const Application application;
  webgpu::Setup incomplete = application.setup();
  incomplete.queue = nullptr;
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"no queue"}, [&] { webgpu::adopt(incomplete); }));
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"setup_of", "check"}, [] { webgpu::setup_of(Device::open("check")); }));

  const Device device = webgpu::adopt(application.setup());
  const auto good = application.create_buffer(16, kEveryUse);
  const auto vertices = application.create_buffer(16, WGPUBufferUsage_Vertex);
  const auto refuses = [&](const webgpu::BufferRange& range, std::initializer_list<std::string> parts) {
    return throws(ErrorKind::InvalidArgument, parts, [&] { import_words(device, range); });
  };
  EXPECT_TRUE(refuses({nullptr, 0, 16}, {"no buffer"}));
  EXPECT_TRUE(refuses({vertices.get(), 0, 16}, {"Storage"}));
  EXPECT_TRUE(refuses({good.get(), 8, 12}, {"12 bytes at offset 8", "has 16"}));
  EXPECT_TRUE(refuses({good.get(), 2, 4}, {"offset 2", "u32"}));
}

}  // namespace
}  // namespace cubelet::test
