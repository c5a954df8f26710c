// The cpu device's options, its failures, and its threads.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/linker.hpp"
#include "backends/cpu/pool.hpp"
#include "os/os.hpp"
#include "support.hpp"
#include "support/errors.hpp"

namespace cubelet::cpu {
namespace {

using test::throws;

const Kernel increment{"increment", [](Out<std::uint32_t> y) { y[absolute_pos()] += 1; }};

/// Runs `body` in a child process, which has a pool of its own, and gives what it returns.
int in_a_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body());
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(CpuDevice, TakesALevelAndANumberOfThreads) {
  const Machine& plainest = *host_machines().back();
  const Device device = Device::open(std::string("CPU: threads=3, ").append(plainest.name));
  EXPECT_EQ(device.properties().processors, 3);
  EXPECT_EQ(device.properties().architecture, plainest.name);
  EXPECT_EQ(device.properties().max_plane_dim, 4);
  EXPECT_EQ(Device::open("cpu").properties().processors, os::core_count());
}

TEST(CpuDevice, NamesABadOption) {
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'avx3'", "threads=N"}, [] { Device::open("cpu:avx3"); }));
  for (const std::string count : {"0", "-1", "2x", "", "1025", "99999999999999999999"}) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"1 to 1024 threads", count},
                       [&] { Device::open("cpu:threads=" + count); }));
  }
  const std::string foreign = host_machines().front()->name == "neon" ? "avx2" : "neon";
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"lacks " + foreign}, [&] { Device::open("cpu:" + foreign); }));
}

TEST(CpuDeviceDeathTest, SaysHowToGetLlvm) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A fresh process, which has not opened LLVM yet.
  const auto open_with = [](const char* library, const std::string& problem) {
    setenv("CUBELET_LLVM_LIBRARY", library, 1);
    _exit(throws(ErrorKind::Unavailable, {library, problem, "Install LLVM 16 to 22"}, [] { Device::open("cpu"); }) ? 0
                                                                                                                   : 1);
  };
  EXPECT_EXIT(open_with("no/such/libLLVM.so", "not found"), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(open_with("libm.so.6", "is not LLVM 16 or later"), testing::ExitedWithCode(0), "");
}

TEST(CpuDevice, RefusesMoreMemoryThanTheMachineHas) {
  const Device device = Device::open("cpu");
  const std::uint64_t memory = os::memory_bytes();
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {std::to_string(memory + 1), std::to_string(memory)},
                     [&] { (void)device.empty<std::uint8_t>(memory + 1); }));
  const auto held = device.zeros<std::uint8_t>(4096);
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {"it holds"}, [&] { (void)device.empty<std::uint8_t>(memory - 1); }));
  EXPECT_EQ(held.download().back(), 0);
}

TEST(CpuDevice, LargeCopiesAndFillsReachEveryByte) {
  const Device device = Device::open("cpu:threads=3");
  std::vector<std::uint16_t> expected = counting<std::uint16_t>(1'500'001);
  const auto x = device.upload(expected);
  const auto y = device.empty<std::uint16_t>(x.size());
  x.slice(3, 1'000'001).fill(0x1234);
  std::fill_n(expected.begin() + 3, 1'000'001, 0x1234);
  device.copy(x, y);
  EXPECT_TRUE(y.download() == expected);
}

TEST(CpuDevice, LaunchesFromManyThreadsRunOneAtATime) {
  constexpr int kThreads = 4;
  constexpr int kLaunches = 50;
  const Device common = Device::open("cpu:threads=3");
  const auto total = common.zeros<std::uint32_t>(1 << 18);
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const Device own = Device::open("cpu:threads=3");
      const auto y = own.zeros<std::uint32_t>(total.size());
      for (int launch = 0; launch < kLaunches; ++launch) {
        common.launch(increment, Grid::cover(total.size()), total);
        own.launch(increment, Grid::cover(y.size()), y);
      }
      EXPECT_TRUE(y.download() == std::vector<std::uint32_t>(y.size(), kLaunches));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_TRUE(total.download() == std::vector<std::uint32_t>(total.size(), kThreads * kLaunches));
}

TEST(CpuDevice, WorksInTheChildOfAFork) {
  const Device device = Device::open("cpu:threads=3");
  const auto y = device.zeros<std::uint32_t>(1 << 20);
  device.launch(increment, Grid::cover(y.size()), y);
  EXPECT_EQ(in_a_child([&] {
              device.launch(increment, Grid::cover(y.size()), y);
              return y.download() == std::vector<std::uint32_t>(y.size(), 2) ? pool_size() : 0;
            }),
            2);
}

TEST(CpuDevice, SpreadsLongLoopsButNotSmallLaunches) {
  const Kernel count{"count", [](Out<std::uint32_t> y, U32 turns) {
                       for (const U32 turn : range(turns)) y[absolute_pos()] += turn;
                     }};
  const Device device = Device::open("cpu:threads=4");
  const auto y = device.zeros<std::uint32_t>(4096);
  EXPECT_EQ(in_a_child([&] {
              device.launch(increment, Grid::cover(y.size()), y);
              return pool_size();
            }),
            0);
  EXPECT_EQ(in_a_child([&] {
              device.launch(count, {.cubes = 3, .units = 1}, y, 1000U);
              return pool_size();
            }),
            2);
}

TEST(Pool, GivesEachItemOnceAndEachSeatToOneThread) {
  constexpr int kSeats = 5;
  for (const std::uint64_t count : {1, 2, 7, 1000}) {
    std::vector<std::atomic<int>> visits(count);
    std::array<std::atomic<int>, kSeats> seated{};
    share({count, 1, kSeats}, [&](int seat, std::uint64_t first, std::uint64_t end) {
      EXPECT_EQ(++seated.at(seat), 1);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      for (; first < end; ++first) ++visits[first];
      --seated.at(seat);
    });
    for (const std::atomic<int>& times : visits) EXPECT_EQ(times, 1);
  }
}

TEST(Compiler, ReportsTextThatItCannotRead) {
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"could not parse", "nonsense"},
                     [] { compile_object("nonsense", host_processor()); }));
  EXPECT_TRUE(throws(ErrorKind::Compilation, {"could not link"}, [] { const LinkedCode code("no object", "entry"); }));
}

}  // namespace
}  // namespace cubelet::cpu
