// The calls that cuda and hip make of their drivers, on stand-ins that keep the drivers' rules.
#include <cubelet/interop/cuda.hpp>
#include <cubelet/interop/hip.hpp>

#include <filesystem>

#include "backends/cuda_like/model.hpp"
#include "backends/hip/compiler.hpp"
#include "backends/hip/offline/offline_hip.hpp"
#include "os/os.hpp"
#include "runtime/device_access.hpp"
#include "runtime/fixtures.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

using stand_in::model;

/// The functions of an interop header.
struct Interop {
  std::string backend;
  std::function<void*(const Device&, const Buffer<Any>&)> export_buffer;
  std::function<Buffer<Any>(const Device&, void*, std::size_t, DType, std::shared_ptr<const void>)> import_buffer;
  std::function<Stream(const Device&, const Stream&)> borrow_stream;
};

std::vector<Interop> built_backends() {
  std::vector<Interop> list;
#ifdef CUBELET_HAS_CUDA
  list.push_back({"cuda", cuda::export_buffer, cuda::import_buffer, [](const Device& device, const Stream& stream) {
                    return cuda::import_stream(device, cuda::export_stream(stream));
                  }});
#endif
#ifdef CUBELET_HAS_HIP
  offer_rocm_of_setup();
  model().hip_version = hip::identify_hiprtc(7).empty() ? 60'300'000 : 70'000'000;
  list.push_back({"hip", hip::export_buffer, hip::import_buffer, [](const Device& device, const Stream& stream) {
                    return hip::import_stream(device, hip::export_stream(stream));
                  }});
#endif
  return list;
}

class Driver : public testing::TestWithParam<Interop> {
 protected:
  static constexpr int kApplicationsCard = 2;

  void SetUp() override {
    const std::array<std::string, 1> path{
        fs::read_symlink("/proc/self/exe").replace_filename("lib" + GetParam().backend + "_stand_in.so")};
    os::Library::open("the stand-in", path, "");
    model() = {.current = kApplicationsCard, .hip_version = model().hip_version};
  }

  void TearDown() override {
    EXPECT_EQ(model().faults, std::vector<std::string>{});
    EXPECT_EQ(model().current, kApplicationsCard);
    EXPECT_EQ(model().last_failure, 0);
    EXPECT_EQ(model().objects.size(), 0U);
    EXPECT_EQ(model().blocks.size(), 0U);
  }

  static Device card(int number = 0) { return Device::open(GetParam().backend + ":" + std::to_string(number)); }
  static bool can_compile() { return !runtime::backend_of(card()).toolchain()->compiler.empty(); }

  /// The one kernel that the model can run.
  const Kernel<void(Out<int>, I32)> set_{"set", [](Out<int> y, I32 value) { y[unit_pos()] = value; }};
};

TEST_P(Driver, DescribesItsCards) {
  const DeviceProperties properties = card(1).properties();
  EXPECT_EQ(properties.name, "a stand-in");
  EXPECT_EQ(properties.architecture, GetParam().backend == "hip" ? "gfx942" : "sm_90");
  EXPECT_EQ(properties.max_plane_dim, GetParam().backend == "hip" ? 64 : 32);
  EXPECT_EQ(properties.processors, 7);
  EXPECT_EQ(properties.max_shared_bytes, 65536U);
  EXPECT_EQ(properties.memory_bytes, stand_in::kCardBytes);
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"no card 3", "has 3"}, [] { card(3); }));
}

TEST_P(Driver, UploadsOutlastTheirSourcesAndTheStages) {
  const Device device = card();
  const std::vector<int> numbers = ramp(2'500'000);
  EXPECT_TRUE(device.upload(std::vector(numbers)).download() == numbers);
  const int waits = model().waits_of_host;
  const Buffer<int> small = device.upload(ramp(5));
  EXPECT_EQ(model().waits_of_host, waits);
  EXPECT_EQ(small.download(), ramp(5));
}

TEST_P(Driver, FillsAndCopies) {
  const Device device = card();
  const Buffer<int> x = device.empty<int>(6);
  x.slice(0, 2).fill(0x01010101);
  x.slice(2, 1).fill(0x01020102);
  x.slice(3, 1).fill(-2);
  device.copy(x.slice(1, 2), x.slice(4, 2));
  EXPECT_EQ(x.download(), (std::vector{0x01010101, 0x01010101, 0x01020102, -2, 0x01010101, 0x01020102}));
}

TEST_P(Driver, StreamsWaitForEachOtherAndEventsTellTheTime) {
  const Device device = card();
  const Buffer<int> x = device.upload(ramp(9));
  const Event uploaded = device.stream().record();
  EXPECT_FALSE(uploaded.is_done());
  const Stream::Scope scope(Stream{device});
  EXPECT_EQ(x.download(), ramp(9));
  EXPECT_TRUE(uploaded.is_done());
  EXPECT_EQ(device.time([] {}).seconds(), 0.25);
}

TEST_P(Driver, RunningOutOfMemoryIsNamed) {
  EXPECT_TRUE(
      throws(ErrorKind::OutOfMemory, {"cannot pin"}, [] { (void)card().host_buffer<char>(2 * stand_in::kCardBytes); }));
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"cannot allocate", "are free"},
                     [] { runtime::backend_of(card()).allocate(2 * stand_in::kCardBytes); }));
}

TEST_P(Driver, LaunchesCompiledAndStoredCode) {
  if (!can_compile()) GTEST_SKIP() << "the compiler is not installed";
  const Scratch folder;
  const ScopedVariable on("CUBELET_CACHE", "on");
  const ScopedVariable place("CUBELET_CACHE_DIR", folder / "cache");
  for (const int number : {0, 1}) {
    const Device device = card(number);
    const Buffer<int> y = device.zeros<int>(4);
    device.launch({.unchecked = true}, set_, Grid{.cubes = {5, 6, 7}, .units = 3}, y.slice(1, 3), -8);
    EXPECT_EQ(y.download(), (std::vector{0, -8, -8, -8}));
    EXPECT_EQ(model().launches.back().cubes, (std::array{5U, 6U, 7U}));
    EXPECT_EQ(model().launches.back().shared_bytes, 0U);
    EXPECT_EQ(device.stats().disk_hits, number);
  }
}

TEST_P(Driver, ReplaysAndUpdatesAGraph) {
  if (!can_compile()) GTEST_SKIP() << "the compiler is not installed";
  const Device device = card();
  const HostBuffer<int> host = device.host_buffer<int>(4);
  const Buffer<int> x = device.empty<int>(4);
  const GraphScalar<int> value;
  const Graph graph = device.capture([&] {
    x.upload_async(host);
    x.slice(1, 1).fill(0x01020304);
    device.launch({.unchecked = true}, set_, Grid{.cubes = 1, .units = 1}, x.slice(2, 1), value);
    device.copy(x.slice(0, 1), x.slice(3, 1));
    x.download_async(host);
  });
  for (const int turn : {1, 2}) {
    host.data()[0] = turn;
    value.set(10 * turn);
    graph.replay();
    device.sync();
    EXPECT_EQ(std::vector(host.data(), host.data() + 4), (std::vector{turn, 0x01020304, 10 * turn, turn}));
  }
}

TEST_P(Driver, LinkedCardsCopyPeerToPeerAndTheHostDoesNotWait) {
  const Device one = card(0);
  const Device other = card(1);
  const Buffer<int> x = one.upload(ramp(100));
  const Buffer<int> y = other.zeros<int>(100);
  const int waits = model().waits_of_host;
  {
    const Stream::Scope giver(Stream{one});
    const Stream::Scope taker(Stream{other});
    other.copy(x.slice(0, 50), y.slice(0, 50));
    other.copy(x.slice(50, 50), y.slice(50, 50));
  }
  x.fill(7);
  EXPECT_EQ(model().waits_of_host, waits);
  EXPECT_EQ(x.download(), std::vector(100, 7));
  EXPECT_EQ(y.download(), ramp(100));
  EXPECT_EQ(model().bytes_between_cards, 400U);
}

TEST_P(Driver, APeersCopySeesTheLastWriteAndOutlastsItsDevice) {
  const Device other = card(1);
  const Buffer<int> y = other.empty<int>(9);
  const Buffer<int> kept = card(0).upload(ramp(9, 5));
  other.copy(kept, y);
  EXPECT_EQ(y.download(), ramp(9, 5));
  other.copy(card(0).upload(ramp(9)), y);
  EXPECT_EQ(y.download(), ramp(9));
}

TEST_P(Driver, OtherCopiesBetweenDevicesNeedNoPeers) {
  for (const int number : {0, 2}) {
    const Device other = card(number);
    const Buffer<int> y = other.empty<int>(9);
    other.copy(card(0).upload(ramp(9)), y);
    EXPECT_EQ(y.download(), ramp(9));
    EXPECT_EQ(other.stats().uploaded_bytes, number == 0 ? 0U : 36U);
  }
  EXPECT_TRUE(model().peers.empty());
}

TEST_P(Driver, SharesMemoryAndStreamsWithTheApplication) {
  const Interop& interop = GetParam();
  const Device device = card();
  const Buffer<int> x = device.upload(ramp(10));
  int* const address = static_cast<int*>(interop.export_buffer(device, x));
  const auto imported = [&](void* at, std::size_t count) {
    return interop.import_buffer(device, at, count, DType::I32, {});
  };
  {
    const Stream::Scope scope(interop.borrow_stream(device, device.stream()));
    device.copy(imported(address + 5, 5), imported(address, 5));
  }
  EXPECT_EQ(x.slice(0, 5).download(), ramp(5, 5));

  std::vector<int> on_host(4);
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"memory that card 0 can reach"}, [&] { imported(on_host.data(), 4); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"its allocation ends"}, [&] { imported(address, 1U << 30U); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"cannot import a stream"},
                     [&] { interop.borrow_stream(device, card(1).stream()); }));
}

INSTANTIATE_TEST_SUITE_P(Of, Driver, testing::ValuesIn(built_backends()),
                         [](const auto& each) { return each.param.backend; });

}  // namespace
}  // namespace cubelet::test
