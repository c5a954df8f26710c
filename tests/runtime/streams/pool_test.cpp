// The pool: its figures, its limit, and when it reuses memory.
#include <random>

#include "fixture.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"

namespace cubelet::test {
namespace {

constexpr std::size_t kMiB = 1 << 20;
using Bytes = Buffer<std::uint8_t>;

using Pool = OnDevice;
using ModelPool = OnModel;

TEST_F(Pool, CountsWhatIsUsedAndThePeak) {
  Bytes large = device.empty<std::uint8_t>(4 * kMiB);
  const Bytes small = device.empty<std::uint8_t>(1000);
  EXPECT_EQ(device.stats().used_bytes, 4 * kMiB + 1024);
  EXPECT_GE(device.stats().reserved_bytes, 4 * kMiB + 1024);
  large = {};
  EXPECT_EQ(device.stats().used_bytes, 1024);
  EXPECT_EQ(device.stats().peak_used_bytes, 4 * kMiB + 1024);
  device.reset_stats();
  EXPECT_EQ(device.stats().peak_used_bytes, 1024);
}

TEST_F(Pool, TrimGivesBackADroppedBuffer) {
  Bytes dropped = device.zeros<std::uint8_t>(4'000'000);
  const Buffer<int> kept = device.upload(ramp(10));
  const std::uint64_t before = device.stats().reserved_bytes;
  dropped = {};
  device.trim();
  EXPECT_LE(device.stats().reserved_bytes, before - 4'000'000);
  EXPECT_EQ(kept.download(), ramp(10));
}

TEST_F(Pool, ALimitIsMetByTrimmingAndThenNamed) {
  device.set_memory_limit(10 * kMiB);
  std::ignore = device.zeros<std::uint8_t>(6 * kMiB);
  const Bytes kept = device.empty<std::uint8_t>(9 * kMiB);
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"no room for 2097152 bytes", "9437184 in use", "limit is 10485760"},
                     [&] { std::ignore = device.empty<std::uint8_t>(2 * kMiB); }));
  EXPECT_LE(device.stats().peak_reserved_bytes, 10 * kMiB);
  device.set_memory_limit(0);
  EXPECT_EQ(device.empty<std::uint8_t>(2 * kMiB).size(), 2 * kMiB);
}

TEST_F(Pool, AReaderOnAnotherStreamSeesTheOldContents) {
  const Stream reader(device);
  const Buffer<int> y = device.empty<int>(1000);
  {
    const Buffer<int> x = device.upload(ramp(1000));
    on(reader, [&] { add(x, y, 0); });
  }
  const Buffer<int> next = device.empty<int>(1000);
  next.fill(-1);
  device.stream().sync();
  EXPECT_EQ(y.download(), ramp(1000));
}

TEST_F(Pool, ReusedMemoryWaitsForItsLastUseOnAnyStream) {
  const Buffer<int> y = device.empty<int>(1000);
  add(device.upload(ramp(1000)), y, 0);
  const Buffer<int> next = device.empty<int>(1000);
  const Stream writer(device);
  on(writer, [&] { next.fill(-1); });
  writer.sync();
  EXPECT_EQ(y.download(), ramp(1000));
}

TEST_F(Pool, BuffersThatComeAndGoKeepTheirContents) {
  const std::array streams{device.stream(), Stream(device), Stream(device)};
  std::mt19937 random(1);
  std::vector<std::pair<Buffer<int>, int>> live(40);
  for (int turn = 1; turn <= 1500; ++turn) {
    auto& [buffer, value] = live[random() % live.size()];
    const auto& [source, source_value] = live[random() % live.size()];
    const Stream::Scope scope(streams[random() % streams.size()]);
    const Buffer<int> next = device.empty<int>(source.empty() || turn % 3 == 0 ? 1 + random() % 20'000 : source.size());
    const bool copies = next.size() == source.size();
    copies ? device.copy(source, next) : next.fill(turn);
    value = copies ? source_value : turn;
    buffer = next;
    if (turn % 100 == 0) streams[random() % streams.size()].sync();
  }
  for (const auto& [buffer, value] : live) EXPECT_TRUE(buffer.download() == std::vector(buffer.size(), value));
}

TEST_F(ModelPool, TrimsAndTriesAgainWhenTheDeviceIsFull) {
  controls->free_bytes = 16 * kMiB;
  {
    const Bytes first = device.empty<std::uint8_t>(6 * kMiB);
    const Bytes second = device.empty<std::uint8_t>(6 * kMiB);
    on(Stream(device), [&] { second.fill(1); });
  }
  const Bytes large = device.empty<std::uint8_t>(15 * kMiB);
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"no room for 4194304 bytes", "15728640 in use", "the model is full"},
                     [&] { std::ignore = device.empty<std::uint8_t>(4 * kMiB); }));
}

TEST_F(ModelPool, StaysBoundedWhenTheHostRunsFarAheadOfAnotherStream) {
  const Stream consumer(device);
  const Buffer<int> y = device.zeros<int>(100);
  for (int turn = 0; turn < 100; ++turn) {
    const Buffer<int> x = device.empty<int>(kMiB);
    x.slice(0, 1).fill(turn);
    on(consumer, [&] { device.copy(x.slice(0, 1), y.slice(turn, 1)); });
  }
  EXPECT_LE(device.stats().peak_reserved_bytes, 100 * kMiB);
  device.stream().sync();
  EXPECT_EQ(y.download(), ramp(100));
}

TEST_F(ModelPool, EachStreamKeepsItsOwnTemporaries) {
  const std::array streams{Stream(device), Stream(device)};
  const auto turn = [&] {
    for (const Stream& stream : streams) on(stream, [&] { std::ignore = device.empty<std::uint8_t>(64 * kMiB); });
  };
  turn();
  const std::int64_t calls = controls->calls;
  turn();
  EXPECT_EQ(controls->calls, calls);
}

TEST_F(ModelPool, MakesRoomForWhatIsNoBuffer) {
  controls->free_bytes = 8 * kMiB;
  const Buffer<int> x = device.upload(std::array{1});
  std::ignore = device.empty<std::uint8_t>(6 * kMiB);
  device.launch(kRequirePositive, {}, x, x);  // Its log takes a mebibyte.
  EXPECT_EQ(x.download()[0], 1);
}

TEST_F(Pool, AWarmUpHoldsNoTemporaries) {
  const auto layers = [&] {
    for (int layer = 0; layer < 10; ++layer) increase(device.upload(std::vector<int>(kMiB)), 1);
  };
  device.warm_up(layers).wait();
  EXPECT_EQ(device.stats().peak_used_bytes, 4 * kMiB);
  EXPECT_EQ(device.stats().uploaded_bytes, 0);
}

/// It has no memory behind its allocations.
class Hollow final : public CollectingBackend {
 public:
  explicit Hollow(runtime::Pooling pooling) : CollectingBackend({.backend = "cpu"}), pooling_(pooling) {}
  [[nodiscard]] runtime::Pooling pooling() const override { return pooling_; }

 private:
  runtime::Pooling pooling_;
};

TEST(PoolPolicy, SmallBuffersThatStayDoNotPinALargeTemporarysMemory) {
  const Device device = runtime::make_device(std::make_unique<Hollow>(runtime::Pooling::Split));
  std::vector<Bytes> kept;
  for (int turn = 0; turn < 2000; ++turn) {
    std::ignore = device.empty<std::uint8_t>(1'000'000'000);
    kept.push_back(device.empty<std::uint8_t>(2 * kMiB));
    const Stats stats = device.stats();
    ASSERT_LT(static_cast<double>(stats.peak_reserved_bytes), 1.3 * static_cast<double>(stats.peak_used_bytes)) << turn;
  }
}

TEST(PoolPolicy, ReservesLittleMoreThanThePeakInUse) {
  for (const runtime::Pooling pooling : {runtime::Pooling::Split, runtime::Pooling::Whole}) {
    const Device device = runtime::make_device(std::make_unique<Hollow>(pooling));
    std::mt19937 random(2);
    std::uniform_real_distribution<double> power(6, 24);
    std::vector<Bytes> live(1000);
    for (int turn = 0; turn < 50'000; ++turn) {
      live[random() % live.size()] = device.empty<std::uint8_t>(static_cast<std::size_t>(std::exp2(power(random))));
    }
    const Stats stats = device.stats();
    EXPECT_LT(static_cast<double>(stats.peak_reserved_bytes), 1.3 * static_cast<double>(stats.peak_used_bytes));
    live.clear();
    device.trim();
    EXPECT_EQ(device.stats().reserved_bytes, 0);
  }
}

}  // namespace
}  // namespace cubelet::test
