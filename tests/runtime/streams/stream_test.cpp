// Streams, events, and transfers that do not wait.
#include <thread>

#include "fixture.hpp"

namespace cubelet::test {
namespace {

using Streams = OnDevice;
using Transfers = OnDevice;
using Lanes = OnModel;

TEST_F(Streams, AReadWaitsForAWriteOnAnother) {
  const Stream other(device);
  const Buffer<int> x = device.upload(ramp(100));
  on(other, [&] { increase(x, 5); });
  EXPECT_EQ(x.download(), ramp(100, 5));
}

TEST_F(Streams, AWriteWaitsForReadsOnAllOthers) {
  const Buffer<int> x = device.upload(ramp(100));
  std::vector<Stream> readers;
  std::vector<Buffer<int>> results;
  for (int reader = 0; reader < 3; ++reader) {
    on(readers.emplace_back(device), [&] { add(x, results.emplace_back(device.empty<int>(100)), reader); });
  }
  x.fill(-1);
  device.stream().sync();
  for (int reader = 0; reader < 3; ++reader) EXPECT_EQ(results[reader].download(), ramp(100, reader));
}

TEST_F(Streams, WritesKeepTheOrderInWhichTheyWereGiven) {
  const std::array streams{Stream(device), Stream(device), Stream(device)};
  const Kernel append{"append", [](Out<int> y, I32 digit) { y[absolute_pos()] = y[absolute_pos()] * 10 + digit; }};
  const Buffer<int> y = device.zeros<int>(1);
  for (int digit = 1; digit <= 9; ++digit) {
    on(streams[digit % 3], [&] { device.launch(append, Grid::cover(1), y, digit); });
  }
  EXPECT_EQ(y.download()[0], 123456789);
}

TEST_F(Streams, EachThreadHasItsOwnAndSyncWaitsForAll) {
  const Buffer<int> x = device.upload(ramp(64));
  const HostBuffer<int> host = device.host_buffer<int>(64);
  std::thread([&] {
    increase(x, 1);
    x.download_async(host);
  }).join();
  device.sync();
  EXPECT_EQ(std::vector(host.begin(), host.end()), ramp(64, 1));
}

TEST_F(Streams, AnEventIsDoneAfterItsWait) {
  const Stream other(device);
  const Buffer<int> x = device.zeros<int>(8);
  on(other, [&] { increase(x, 1); });
  const Event event = other.record();
  device.stream().wait(event);
  event.wait();
  EXPECT_TRUE(event.is_done());
  EXPECT_TRUE(Event().is_done());
  EXPECT_EQ(other.device(), device);
}

TEST_F(Streams, AFailureComesOutOfADownloadOnAnother) {
  const Stream other(device);
  const Buffer<int> y = device.zeros<int>(1);
  on(other, [&] { device.launch(kRequirePositive, {}, device.zeros<int>(1), y); });
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"x is positive"}, [&] { std::ignore = y.download(); }));
  device.sync();
  EXPECT_TRUE(works(device));
}

TEST_F(Streams, AFailureComesOutOfAnEventAndOutlivesItsStream) {
  const auto fail = [&] { device.launch(kRequirePositive, {}, device.zeros<int>(1), device.zeros<int>(1)); };
  fail();
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"x is positive"}, [&] { device.stream().record().wait(); }));
  on(Stream(device), fail);
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"x is positive"}, [&] { device.sync(); }));
}

TEST(EventsOnCheck, ThrowWhatItFinds) {
  const Device device = Device::open("check");
  device.launch(kAdd, {}, device.empty<int>(1), device.empty<int>(1), 1);
  const Event event = device.stream().record();
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"'add'"}, [&] { event.wait(); }));
}

TEST_F(Streams, MoreWorkTakesLongerByTheDevicesClock) {
  const Buffer<int> y = device.zeros<int>(1 << 12);
  increase(y, 1);
  const Timing whole = device.time([&] {
    for (int turn = 0; turn < 50; ++turn) increase(y, 1);
  });
  EXPECT_GT(whole.seconds(), 0);
  EXPECT_LT(whole.seconds(), 1000);
  std::optional<Timing> part;
  const Timing around = device.time([&] {
    increase(y, 1);
    part = device.time([&] { increase(y, 1); });
  });
  EXPECT_GE(around.seconds(), part->seconds());
}

TEST_F(Transfers, PinnedMemoryGoesUpAndComesBack) {
  const HostBuffer<int> host = device.host_buffer<int>(300);
  std::iota(host.begin(), host.end(), 0);
  const Buffer<int> x = device.empty<int>(101);
  const Stream uploads(device);
  const Stream downloads(device);
  on(uploads, [&] { x.upload_async(host.slice(7, 101)); });
  increase(x, 1000);
  on(downloads, [&] { x.download_async(host.slice(199, 101)).wait(); });
  EXPECT_EQ(std::vector(host.begin() + 199, host.end()), ramp(101, 1007));
  EXPECT_EQ(host[198], 198);
  EXPECT_EQ(device.stats().uploaded_bytes, 404);
  EXPECT_EQ(device.stats().downloaded_bytes, 404);
}

TEST_F(Transfers, OddBytesOfAnUntypedBuffer) {
  const HostBuffer<std::byte> host = device.host_buffer<std::byte>(11);
  for (int at = 0; at < 11; ++at) host[at] = static_cast<std::byte>(at);
  const Buffer<Any> x = device.zeros(DType::U8, 8);
  x.slice(1, 5).upload_bytes_async(host.slice(3, 5));
  x.slice(3, 3).download_bytes_async(host.slice(8, 3)).wait();
  EXPECT_EQ(x.as<std::uint8_t>().download(), (std::vector<std::uint8_t>{0, 3, 4, 5, 6, 7, 0, 0}));
  EXPECT_EQ(host[8], std::byte{5});
  EXPECT_EQ(host[10], std::byte{7});
}

TEST_F(Transfers, AHostBufferMayBeDroppedOrPassedOnWhileQueued) {
  const Buffer<int> x = device.upload(ramp(50));
  const Buffer<int> y = device.empty<int>(50);
  {
    const HostBuffer<int> host = device.host_buffer<int>(50);
    on(Stream(device), [&] { x.download_async(host); });
    y.upload_async(host);
  }
  EXPECT_EQ(y.download(), ramp(50));
}

TEST_F(Transfers, ASourceMayChangeAsSoonAsAnUploadReturns) {
  constexpr std::size_t kCount = 3'000'001;  // More than any staging memory holds at once.
  const HostBuffer<int> pinned = device.host_buffer<int>(kCount);
  std::vector<int> plain(kCount);
  for (const std::span<int> source : {std::span<int>(pinned), std::span<int>(plain)}) {
    std::iota(source.begin(), source.end(), 0);
    const Buffer<int> x = device.upload(source);
    std::fill(source.begin(), source.end(), -1);
    EXPECT_TRUE(x.download() == ramp(kCount));
  }
}

TEST_F(Transfers, WrongHostBuffersAreNamed) {
  const Buffer<int> x = device.empty<int>(4);
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"upload", "12 bytes", "take 16"},
                     [&] { x.upload_async(device.host_buffer<int>(3)); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"download", "host buffer of check device"},
                     [&] { x.download_async(Device::open("check").host_buffer<int>(4)); }));
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"1125899906842624"},
                     [&] { std::ignore = device.host_buffer<std::byte>(std::size_t{1} << 50U); }));
  EXPECT_TRUE(device.empty<int>(0).upload_async({}).is_done());
}

TEST_F(Transfers, ACopyGoesBetweenAnyTwoDevices) {
  for (const Device& other : {open_under_test(), Device::open("check"), Device::open("cpu")}) {
    const Buffer<int> here = device.upload(ramp(1000));
    const Buffer<int> there = other.zeros<int>(1002);
    increase(here, 1);
    device.copy(here, there.slice(1, 1000));
    increase(there, 1);
    device.copy(there.slice(0, 1000), here);
    EXPECT_EQ(here.download(), ramp(1000, 1));
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"belongs to"}, [&] { device.copy(there, there); }));
  }
}

TEST_F(Lanes, StreamsThatShareOnlyInputsWaitOnce) {
  const Buffer<int> x = device.upload(ramp(10));
  const Stream other(device);
  for (int turn = 0; turn < 20; ++turn) {
    add(x, device.empty<int>(10), 1);
    on(other, [&] { add(x, device.empty<int>(10), 1); });
  }
  EXPECT_EQ(controls->waits, 1);
}

TEST_F(Lanes, AWaitReachesNoFurtherThanTheEventAfterTheWrite) {
  const HostBuffer<int> host = device.host_buffer<int>(10);
  std::fill(host.begin(), host.end(), 3);
  const Buffer<int> first = device.empty<int>(10);
  const Buffer<int> second = device.empty<int>(10);
  Event later;
  on(Stream(device), [&] {
    first.upload_async(host);
    later = second.upload_async(host);
  });
  EXPECT_EQ(first.download(), std::vector(10, 3));
  EXPECT_FALSE(later.is_done());
}

TEST_F(Lanes, WorkThatWasWaitedForHoldsUpNoOtherStream) {
  const Buffer<int> x = device.upload(ramp(10));
  const Buffer<int> y = device.upload(ramp(10));
  device.sync();
  increase(x, 1);
  on(Stream(device), [&] { increase(y, 1); });
  EXPECT_EQ(controls->waits, 0);
}

TEST_F(Lanes, AnEventWaitsForNoLaterWorkThoughKernelsAssert) {
  const Buffer<int> x = device.upload(std::array{1});
  std::array<Event, 2> frames;
  for (Event& frame : frames) {
    device.launch(kRequirePositive, {}, x, x);
    frame = device.stream().record();
  }
  frames[0].wait();
  EXPECT_FALSE(frames[1].is_done());
}

TEST_F(Lanes, AFullQueueHoldsUpNoOtherThread) {
  const Buffer<int> x = device.zeros<int>(1);
  const Buffer<int> y = device.zeros<int>(1);
  increase(y, 1);
  controls->next_launch = LazyControls::Gate::Closed;
  std::thread blocked([&] { increase(x, 1); });
  controls->next_launch.wait(LazyControls::Gate::Closed);
  increase(y, 1);
  EXPECT_EQ(y.download()[0], 2);
  controls->next_launch = LazyControls::Gate::Open;
  controls->next_launch.notify_all();
  EXPECT_EQ(x.download()[0], 1);
  blocked.join();
}

TEST_F(Lanes, ABufferOutlivesTheBorrowedStreamThatMadeIt) {
  const Buffer<int> y = device.empty<int>(4);
  Buffer<int> x;
  on(borrow_stream(device), [&] { x = device.upload(ramp(4)); });
  add(std::exchange(x, {}), y, 1);
  device.trim();
  EXPECT_EQ(y.download(), ramp(4, 1));
}

TEST_F(Lanes, ThreadsThatEndLeaveTheirQueueToTheNext) {
  const Buffer<int> y = device.zeros<int>(1);
  for (int turn = 0; turn < 10; ++turn) std::thread([&] { increase(y, 1); }).join();
  EXPECT_EQ(y.download()[0], 10);
  EXPECT_EQ(controls->queues, 2);
}

TEST_F(Lanes, ABorrowedQueueIsFinishedWithWhenItsStreamGoes) {
  const Buffer<int> x = device.zeros<int>(4);
  const std::int64_t objects = controls->live_objects;
  on(borrow_stream(device), [&] { x.fill(7); });
  EXPECT_LE(controls->live_objects, objects + 1);  // The fence that it waited for.
  EXPECT_EQ(x.download(), std::vector(4, 7));

  on(borrow_stream(device), [&] { device.launch(kRequirePositive, {}, device.zeros<int>(1), x); });
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"x is positive"}, [&] { device.sync(); }));
  device.sync();
}

}  // namespace
}  // namespace cubelet::test
