// Kernels that take the paths which only the cpu device has, at each level of vector instructions.
#include <bit>
#include <cfenv>
#include <cmath>
#include <random>

#include "os/os.hpp"
#include "os/threads.hpp"
#include "support.hpp"

namespace cubelet::cpu {
namespace {

using Words = std::vector<std::uint32_t>;

TEST(Kernels, ControlThatIsUniformOnlyByPromiseMayHoldBarriers) {
  const Kernel rotate{"rotate", [](Out<std::uint32_t> x, Out<std::uint32_t> turns) {
                        Shared<std::uint32_t> ring(cube_dim());
                        U32 value = x[unit_pos()];
                        U32 left = turns[unit_pos()];
                        while_([&] { return assume_uniform(left) != 0; },
                               [&] {
                                 ring[unit_pos()] = value;
                                 sync_cube();
                                 value = ring[(unit_pos() + 1) % cube_dim()];
                                 left -= 1;
                                 sync_cube();
                               });
                        x[unit_pos()] = value;
                      }};
  on_each_level([&](const Device& device) {
    Words expected = counting<std::uint32_t>(37);
    const auto x = device.upload(expected);
    device.launch(rotate, {.cubes = 1, .units = 37}, x, device.upload(Words(37, 5)));
    std::rotate(expected.begin(), expected.begin() + 5, expected.end());
    EXPECT_EQ(x.download(), expected);
  });
}

TEST(Kernels, AUnitThatReturnsAfterTheLastBarrierOfABranchStaysOut) {
  const Kernel leave{"leave", [](Out<std::uint32_t> y, U32 wait) {
                       if_(wait != 0, [&] {
                         sync_cube();
                         return_if(unit_pos() % 3 == 1);
                       });
                       y[unit_pos()] = 1;
                     }};
  on_each_level([&](const Device& device) {
    const auto y = device.zeros<std::uint32_t>(6);
    device.launch(leave, {.cubes = 1, .units = 40}, y, 1U);
    EXPECT_EQ(y.download(), (Words{1, 0, 1, 1, 0, 1}));
  });
}

TEST(Kernels, LocalArraysMayBeFarLargerThanAStack) {
  static constexpr std::uint32_t kLength = 100'000;
  const Kernel big{"big", [](Out<std::uint32_t> y) {
                     Local<std::uint32_t> words(kLength);
                     for (const U32 i : range(kLength)) words[i] += i + unit_pos();
                     sync_cube();
                     y[absolute_pos()] = words[kLength - 1 - 2 * unit_pos()];
                   }};
  const Device device = Device::open("cpu");
  const auto y = device.zeros<std::uint32_t>(128);
  device.launch(big, {.cubes = 2, .units = 64}, y);
  Words expected(y.size());
  for (std::uint32_t i = 0; i < y.size(); ++i) expected[i] = kLength - 1 - i % 64;
  EXPECT_EQ(y.download(), expected);
}

TEST(Kernels, VectorsOfEachWidthKeepTheirLanes) {
  const Kernel swap_ends{"swap_ends", [](In<Vector<std::uint32_t>> x, Out<Vector<std::uint32_t>> y, bool backwards) {
                           const Index i = absolute_pos();
                           y[backwards ? y.size() - 1 - i : i] = x[i] + lane_sum(x[i]);
                         }};
  on_each_level([&](const Device& device) {
    for (const std::uint32_t width : {2, 4, 16}) {
      const bool backwards = width == 4;
      const std::uint32_t vectors = 75;
      const auto y = device.zeros<std::uint32_t>(vectors * width);
      device.launch(swap_ends, {.cubes = 3, .units = 32},
                    device.upload(counting<std::uint32_t>(y.size())).vectorized(width), y.vectorized(width), backwards);
      Words expected(y.size());
      for (std::uint32_t i = 0; i < y.size(); ++i) {
        const std::uint32_t first = (backwards ? vectors - 1 - i / width : i / width) * width;
        expected[i] = first + i % width + first * width + width * (width - 1) / 2;
      }
      EXPECT_EQ(y.download(), expected) << width;
    }
  });
}

TEST(Kernels, EachUnitMakesItsOwnTurnsOfAStridedLoop) {
  const auto body = [](In<std::uint32_t> x, Out<std::uint32_t> sums) {
    U32 sum;
    for (const Index i : range(absolute_pos(), x.size(), cube_count() * cube_dim())) {
      continue_if(x[i] % 7 == 0);
      sum += x[i] + 1;
    }
    sums[absolute_pos()] = sum;
  };
  const Kernel stride{"stride", body};
  const Words x = counting<std::uint32_t>(1234);
  Words expected(300);
  for (const std::uint32_t i : x) expected[i % expected.size()] += i % 7 == 0 ? 0 : i + 1;
  on_each_level([&](const Device& device) {
    const auto sums = device.zeros<std::uint32_t>(expected.size());
    device.launch(stride, {.cubes = 3, .units = 100}, device.upload(x), sums);
    EXPECT_EQ(sums.download(), expected);
  });
}

TEST(Kernels, ARefinedEstimateOfRsqrtIsWithinTwoUlps) {
  const Kernel root{"root", [](Out<float> x) { x[absolute_pos()] = rsqrt(x[absolute_pos()]); }};
  std::vector<float> x{0.0F, -0.0F, INFINITY, -1};
  for (std::uint32_t bits = 1; bits < 0x7F80'0000; bits += 9973) x.push_back(std::bit_cast<float>(bits));
  const Device device = Device::open("cpu");
  const auto buffer = device.upload(x);
  device.launch(root, Grid::cover(x.size()), buffer);
  const std::vector<float> y = buffer.download();
  EXPECT_EQ(std::vector(y.begin(), y.begin() + 3), (std::vector<float>{INFINITY, -INFINITY, 0}));
  EXPECT_TRUE(std::isnan(y[3]));
  for (std::size_t i = 4; i < x.size(); ++i) {
    const double exact = 1 / std::sqrt(double{x[i]});
    ASSERT_LE(std::abs(y[i] - exact), std::ldexp(2.0, std::ilogb(exact) - 23)) << x[i];
  }
}

TEST(Kernels, OutputsLargerThanTheCacheAreRightAtAnyAlignment) {
  const Kernel number{"number", [](Out<std::uint32_t> y) { y[absolute_pos()] = cast<std::uint32_t>(absolute_pos()); }};
  const Device device = Device::open("cpu");
  const Words expected = counting<std::uint32_t>(os::last_level_cache_bytes() / 4 + 77);
  for (const std::size_t start : {0, 1}) {
    const auto y = device.zeros<std::uint32_t>(expected.size() + 1).slice(start, expected.size());
    device.launch(number, Grid::cover(y.size()), y);
    EXPECT_TRUE(y.download() == expected);
  }
}

TEST(Kernels, ReachPastFourGibibytes) {
  constexpr std::uint64_t kBytes = (std::uint64_t{1} << 32U) + 4096;
  if (os::memory_bytes() < 3 * kBytes / 2) GTEST_SKIP() << "this machine has too little memory";
  // Only the last pages are touched, so the rest costs nothing.
  const Kernel mark{"mark", [](Out<Any> y, U32 count) {
                      const Index i = y.size() - count + absolute_pos();
                      y[i] = cast(unit_pos(), y.dtype());
                      y[y.size() - 2 * count + (absolute_pos() ^ 1)] = y[i];
                    }};
  const Device device = Device::open("cpu");
  for (const DType type : {DType::U8, DType::U64}) {  // The first needs a wide index, and the second does not.
    const Buffer<Any> y = device.empty(type, kBytes / size_of(type));
    device.launch(mark, {.cubes = 1, .units = 64}, y, 64U);
    std::vector<std::byte> tail(128 * size_of(type));
    y.slice(y.size() - 128, 128).download_bytes(tail);
    for (std::size_t i = 0; i < 128; ++i)
      EXPECT_EQ(static_cast<std::size_t>(tail[i * size_of(type)]), i < 64 ? i ^ 1 : i - 64);
  }
}

TEST(Kernels, ACubeMayWaitForTheOneBefore) {
  const Kernel relay{"relay", [](Out<std::uint32_t> turn, Out<std::uint32_t> y) {
                       const U32 mine = cast<std::uint32_t>(cube_pos());
                       while_([&] { return atomic_load(turn, 0, {MemoryOrder::Acquire}) != mine; }, [] {});
                       y[mine] = y[mine - 1] + 2;
                       atomic_store(turn, 0, mine + 1, {MemoryOrder::Release});
                     }};
  const Device device = Device::open("cpu");
  const auto y = device.zeros<std::uint32_t>(100);
  device.launch(relay, {.cubes = 100, .units = 1}, device.zeros<std::uint32_t>(1), y);
  EXPECT_EQ(y.download().back(), 200U);
}

TEST(Kernels, TheCallersRoundingModeDoesNotReachThem) {
  const Kernel add{"add", [](Out<float> y) { y[0] += y[1]; }};
  const Device device = Device::open("cpu");
  const auto y = device.upload(std::vector<float>{1, 1e-20F});
  std::fesetround(FE_UPWARD);
  device.launch(add, Grid{}, y);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(y.download()[0], 1);
}

/// Triples of any bits, of special values, and with a product that nearly cancels the addend or is nearly a tie.
template <class Real, class Bits>
std::vector<Real> fma_operands() {
  using Limits = std::numeric_limits<Real>;
  const std::vector<Real> special{0,
                                  -Real{0},
                                  1,
                                  -3,
                                  Limits::max(),
                                  -Limits::max(),
                                  Limits::min(),
                                  Limits::denorm_min(),
                                  -Limits::denorm_min(),
                                  Limits::infinity(),
                                  -Limits::infinity(),
                                  Limits::quiet_NaN(),
                                  1 + Limits::epsilon(),
                                  Limits::epsilon() / 2,
                                  Real{0.5}};
  std::vector<Real> triples;
  for (const Real a : special) {
    for (const Real b : special) {
      for (const Real c : special) triples.insert(triples.end(), {a, b, c});
    }
  }
  std::mt19937_64 random;
  const auto any = [&] { return std::bit_cast<Real>(static_cast<Bits>(random())); };
  const auto short_one = [&] { return static_cast<Real>(random() % (std::uint64_t{2} << (Limits::digits / 2))); };
  for (int round = 0; round < 20'000; ++round) {
    const Real a = any();
    const Real b = any();
    const Real near = std::ldexp(a * b, static_cast<int>(random() % 120) - 60);
    triples.insert(triples.end(),
                   {a, b, any(), a, b, -a * b, a, b, near, a, b, -near, short_one(), short_one(), any()});
  }
  return triples;
}

template <class Real, class Bits>
void expect_one_rounding(const Device& device) {
  const Kernel fused{"fused", [](In<Real> x, Out<Real> y) {
                       const Index i = absolute_pos();
                       y[i] = fma(x[3 * i], x[3 * i + 1], x[3 * i + 2]);
                     }};
  const std::vector<Real> x = fma_operands<Real, Bits>();
  const auto y = device.empty<Real>(x.size() / 3);
  device.launch(fused, Grid::cover(y.size()), device.upload(x), y);
  const std::vector<Real> results = y.download();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Real expected = std::fma(x[3 * i], x[3 * i + 1], x[3 * i + 2]);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(results[i])
                                     : std::bit_cast<Bits>(results[i]) == std::bit_cast<Bits>(expected))
        << std::hexfloat << x[3 * i] << " * " << x[3 * i + 1] << " + " << x[3 * i + 2] << " gave " << results[i];
  }
}

TEST(Kernels, FmaRoundsOnceWithOrWithoutTheInstruction) {
  on_each_level(expect_one_rounding<float, std::uint32_t>);
  on_each_level(expect_one_rounding<double, std::uint64_t>);
}

}  // namespace
}  // namespace cubelet::cpu
