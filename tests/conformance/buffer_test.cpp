// Transfers, copies and fills at awkward sizes, the order of queued work, and failures that leave the device usable.
#include <algorithm>
#include <thread>

#include "conformance/suite.hpp"

namespace cubelet::test {
namespace {

const Kernel kIncrement{"increment", [](Out<int> y) { y[absolute_pos()] += 1; }};

void expect_usable() {
  const auto y = upload(DType::I32, {1, 2});
  device().launch(kIncrement, Grid::cover(2), y);
  EXPECT_TRUE(holds(y, {2, 3}));
}

TEST(Buffers, TwentyFiveBytesComeBack) { EXPECT_TRUE(holds(upload(DType::U8, ramp(25)), ramp(25))); }

TEST(Buffers, MayHaveNoElements) {
  const auto none = device().upload(std::vector<int>());
  none.fill(1);
  device().copy(none, device().zeros<int>(0));
  device().launch(kIncrement, Grid::cover(5), none);
  const auto one = device().zeros<int>(1);
  device().launch(kIncrement, Grid::cover(5), one.slice(1, 0));
  EXPECT_TRUE(none.download().empty());
  EXPECT_TRUE(holds(one, {0}));
  expect_usable();
}

TEST(Buffers, BytesAreTransferredCopiedAndFilledAtAnyOffset) {
  for (const int begin : {0, 1, 2, 3, 5}) {
    for (const int count : {1, 2, 4, 7, 13}) {
      SCOPED_TRACE(testing::Message() << count << " bytes from " << begin);
      const auto with = [&](const std::function<int(int)>& inside) {
        return generate(21, [&](int at) { return at >= begin && at < begin + count ? inside(at - begin) : at; });
      };
      const auto buffer = upload(DType::U8, ramp(21)).as<std::uint8_t>();
      const auto part = buffer.slice(begin, count);
      EXPECT_TRUE(holds(part, ramp(count, begin)));
      part.upload(std::vector<std::uint8_t>(count, 77));
      EXPECT_TRUE(holds(buffer, with([](int) { return 77; })));
      part.fill(200);
      EXPECT_TRUE(holds(buffer, with([](int) { return 200; })));
      device().copy(upload(DType::U8, ramp(20, 100)).slice(2, count), part);
      EXPECT_TRUE(holds(buffer, with([](int at) { return 102 + at; })));
    }
  }
}

TEST(Buffers, FillTakesElementsOfAnySize) {
  const auto expect_fill = [](auto element) {
    using T = decltype(element);
    std::vector<T> expected(10'003, element);
    expected.front() = expected.back() = T();
    const auto buffer = device().zeros<T>(expected.size());
    buffer.slice(1, expected.size() - 2).fill(element);
    EXPECT_TRUE(buffer.download() == expected) << sizeof(T) << " bytes";
  };
  expect_fill(std::int16_t{0x1234});
  expect_fill(1.5F);
  expect_fill(std::complex<double>(0.1, -3));
}

TEST(Buffers, ACopyMayStayWithinOneBufferAndOverlap) {
  const auto buffer = upload(DType::I16, ramp(9));
  device().copy(buffer.slice(0, 5), buffer.slice(1, 5));
  EXPECT_TRUE(holds(buffer, {0, 0, 1, 2, 3, 4, 6, 7, 8}));
  device().copy(buffer.slice(6, 3), buffer.slice(0, 3));
  EXPECT_TRUE(holds(buffer, {6, 7, 8, 2, 3, 4, 6, 7, 8}));
}

TEST(Buffers, ALargeTransferArrivesWhole) {
  std::vector<std::uint32_t> host((9 << 20) + 1);
  std::uint32_t next = 0;
  for (std::uint32_t& word : host) word = next++;
  EXPECT_TRUE(device().upload(host).download() == host);
}

TEST(Queue, WorkRunsInTheOrderThatItWasGiven) {
  constexpr int kCount = 20'000;
  const auto a = device().empty<int>(kCount), b = device().empty<int>(kCount);
  std::vector<int> host(kCount, 10);
  a.upload(host);
  std::fill(host.begin(), host.end(), 20);
  device().launch(kIncrement, Grid::cover(kCount), a);
  device().copy(a, b);
  a.upload(host);
  device().launch(kIncrement, Grid::cover(kCount), b);
  device().launch(kIncrement, Grid::cover(kCount), a);
  a.slice(0, 1).fill(0);
  EXPECT_TRUE(holds(b, Reals(kCount, 12)));
  EXPECT_TRUE(holds(a, generate(kCount, [](int at) { return at == 0 ? 0 : 21; })));
}

TEST(Queue, BuffersAndKernelsMayGoWhileWorkStillUsesThem) {
  constexpr int kCount = 20'000;
  const auto y = device().zeros<int>(kCount);
  {
    const Kernel add{"add", [](In<int> x, Out<int> sum) { sum[absolute_pos()] += x[absolute_pos()]; }};
    for (int turn = 1; turn <= 10; ++turn) {
      const auto x = device().empty<int>(kCount);
      x.fill(turn);
      device().launch(add, Grid::cover(kCount), x, y);
    }
  }
  device().empty<int>(kCount).fill(-1);
  EXPECT_TRUE(holds(y, Reals(kCount, 55)));
}

TEST(Queue, ThreadsShareADeviceAndOneCompilation) {
  const Kernel add{"add_shared", [](Out<int> own, Out<int> all) {
                     own[absolute_pos()] += 1;
                     atomic_add(all, 0, 1);
                   }};
  const auto all = device().zeros<int>(1);
  const Stats before = device().stats();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const auto own = device().zeros<int>(100);
      for (int turn = 1; turn <= 20; ++turn) {
        device().launch(add, {.cubes = 4, .units = 25}, own, all);
        if (turn % 5 != 0) continue;
        EXPECT_TRUE(holds(own, Reals(100, turn)));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_TRUE(holds(all, {8000}));
  EXPECT_EQ(device().stats().launches, before.launches + 80);
  EXPECT_EQ(device().stats().compilations, before.compilations + 1);
}

TEST(Failures, ABufferOfAnotherDeviceIsRefusedAndOutlivesItsHandle) {
  const auto foreign = open_another_device().upload(std::vector{5});
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"argument 1", "device"},
                     [&] { device().launch(kIncrement, kOneUnit, foreign); }));
  EXPECT_TRUE(holds(foreign, {5}));
  expect_usable();
}

TEST(Failures, NoMemoryLeft) {
  constexpr std::size_t kPetabyte = std::size_t{1} << 50U;
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {std::to_string(kPetabyte)},
                     [] { std::ignore = device().empty<std::uint8_t>(kPetabyte); }));
  expect_usable();
}

TEST(Failures, ABindingPastTheLimitNamesBothSizes) {
  constexpr std::uint64_t kBytes = 151'781'376;
  const std::uint64_t limit = device().properties().max_binding_bytes;
  const Device small = limit < kBytes ? device() : Device::open("check:binding_bytes=134217728");
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"151781376", std::to_string(small.properties().max_binding_bytes)},
                     [&] { small.launch(kIncrement, kOneUnit, small.empty<int>(kBytes / 4)); }));
  expect_usable();
}

TEST(Failures, AKernelThatCannotBeCompiledFailsEachTimeAndWritesNothing) {
  const std::uint64_t limit = device().properties().max_shared_bytes;
  const Kernel greedy{"greedy", [&](Out<std::uint8_t> y) {
                        const Shared<std::uint8_t> a(static_cast<std::int64_t>(limit)), b(16);
                        a[y[0]] = b[y[0]] = 0;
                        sync_cube();
                        y[0] = a[y[1]] + b[y[1]];
                      }};
  const auto y = upload(DType::U8, {5, 6});
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {"greedy", std::to_string(limit + 16), std::to_string(limit)},
                       [&] { device().launch(greedy, kOneUnit, y); }));
  }
  EXPECT_TRUE(holds(y, {5, 6}));
  expect_usable();
}

TEST(Failures, ATypeThatTheDeviceLacksIsAnError) {
  if (has(DType::F64) && has(DType::I64)) GTEST_SKIP() << "the device has every type";
  const DType missing = has(DType::F64) ? DType::I64 : DType::F64;
  const Kernel kernel{"too_wide", [&](Out<float> y) { y[0] = cast<float>(cast(y[0], missing) / 3); }};
  const std::array lines{line(-1)};
  EXPECT_TRUE(throws(ErrorKind::Unsupported, {lines[0], "lacks"},
                     [&] { device().launch(kernel, kOneUnit, device().zeros<float>(1)); }));
}

TEST(Names, AKernelsNameIsOnlyText) {
  for (const char* name : {"", "main", "9 */ \"\\\n} // ünïcode ../%s{}"}) {
    const auto y = device().zeros<int>(1);
    device().launch(Kernel(name, [](Out<int> out) { out[0] = 1; }), kOneUnit, y);
    EXPECT_TRUE(holds(y, {1})) << name;
  }
}

}  // namespace
}  // namespace cubelet::test
