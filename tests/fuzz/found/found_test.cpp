// Small kernels that random programs were shrunk to, each of which some device once got wrong.
#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include <cmath>
#include <numeric>

#include "os/os.hpp"
#include "runtime/device_access.hpp"
#include "support/devices.hpp"

namespace cubelet {
namespace {

using std::int16_t;
using std::uint32_t;
using test::device;

constexpr int kUnits = 128;

std::vector<uint32_t> ramp() {
  std::vector<uint32_t> numbers(kUnits);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Device without_optimization() {
  // With the options that the device under test has, and without an inspector.
  const std::string name = os::environment("CUBELET_DEVICE").value_or(device().properties().backend);
  return runtime::make_device(runtime::open_backend(name.substr(0, name.find('+'))), {.optimize = false});
}

TEST(Found, OrderedAtomicInALoopOfUnevenLength) {
  const Kernel kernel{"uneven", [](In<uint32_t> x, Out<uint32_t> counters, Out<uint32_t> sums) {
                        U32 sum = 1;
                        for ([[maybe_unused]] const U32 i : range(x[unit_pos()] % 23)) {
                          sum += atomic_add(counters, unit_pos(), 1, {MemoryOrder::AcquireRelease});
                        }
                        sums[unit_pos()] = sum;
                      }};
  const auto sums = device().zeros<uint32_t>(kUnits);
  device().launch(kernel, {.cubes = 1, .units = kUnits}, device().upload(ramp()), device().zeros<uint32_t>(kUnits),
                  sums);
  std::vector<uint32_t> expected = ramp();
  for (uint32_t& number : expected) number = 1 + number % 23 * (number % 23 - 1) / 2;
  EXPECT_EQ(sums.download(), expected);
}

TEST(Found, PlaneBarrierInALoopWhoseLengthDiffersBetweenPlanes) {
  if (device().properties().backend == "webgpu" && device().properties().kind == DeviceKind::Software) {
    GTEST_SKIP() << "lavapipe 26 takes a subgroup's barrier for the workgroup's, and WGSL has no other to use";
  }
  const Kernel kernel{"uneven", [](Out<uint32_t> y) {
                        for ([[maybe_unused]] const U32 i : range(plane_pos() % 3)) {
                          y[unit_pos()] += 1;
                          sync_plane();
                        }
                        const U32 turns = y[unit_pos()] - plane_pos() % 3;
                        sync_cube();
                        y[kUnits - 1 - unit_pos()] = turns + unit_pos();
                      }};
  const auto y = device().zeros<uint32_t>(kUnits);
  device().launch(kernel, {.cubes = 1, .units = kUnits}, y);
  const std::vector<uint32_t> rising = ramp();
  EXPECT_EQ(y.download(), std::vector(rising.rbegin(), rising.rend()));
}

TEST(Found, AddingZeroTakesTheSignOffAZero) {
  if (device().properties().backend == "webgpu") GTEST_SKIP() << "WGSL does not promise signed zeros";
  const Kernel kernel{"plus_zero", [](Out<float> y) { y[0] = fmin(y[0], y[1]) + 0; }};
  const auto y = device().upload(std::vector{-0.0F, 1.0F});
  device().launch(kernel, {}, y);
  EXPECT_FALSE(std::signbit(y.download()[0]));
}

TEST(Found, AddingAZeroThatAConversionMakesDoesTheSame) {
  if (device().properties().backend == "webgpu") GTEST_SKIP() << "WGSL does not promise signed zeros";
  const Kernel kernel{"plus_zero", [](Out<float> y) { y[0] += bit_cast<float>(U32(0)); }};
  const Device plain = without_optimization();
  const auto y = plain.upload(std::vector{-0.0F});
  plain.launch(kernel, {}, y);
  EXPECT_FALSE(std::signbit(y.download()[0]));
}

TEST(Found, ANarrowMaximumIsComparedWithItsBound) {
  const Kernel kernel{"positive", [](In<Vector<int16_t>> x, Out<uint32_t> y) {
                        const auto positive = max(x[unit_pos()], 0) != 0;
                        y[unit_pos()] = cast<uint32_t>(positive.lane(0)) * 2 + cast<uint32_t>(positive.lane(1));
                      }};
  for (const Device& each : {device(), without_optimization()}) {
    const auto x = each.upload(std::vector<int16_t>{5, 7, -5, 7, 5, -7, 0, -32768});
    const auto y = each.zeros<uint32_t>(4);
    each.launch(kernel, {.cubes = 1, .units = 4}, x.vectorized(2), y);
    EXPECT_EQ(y.download(), (std::vector<uint32_t>{3, 1, 2, 0}));
  }
}

TEST(Found, ALoopToANarrowEndThatMayBeNegative) {
  const Kernel kernel{"turns", [](In<int16_t> ends, Out<uint32_t> y) {
                        U32 checksum = 1;
                        for ([[maybe_unused]] const auto i : range(cast<int16_t>(0), ends[unit_pos()], 1U)) {
                          checksum *= 31;
                        }
                        y[unit_pos()] = checksum;
                      }};
  for (const Device& each : {device(), without_optimization()}) {
    const auto y = each.zeros<uint32_t>(5);
    each.launch(kernel, {.cubes = 1, .units = 5}, each.upload(std::vector<int16_t>{-32768, -1, 0, 1, 2}), y);
    EXPECT_EQ(y.download(), (std::vector<uint32_t>{1, 1, 1, 31, 961}));
  }
}

TEST(Found, AZeroKeepsItsSignAcrossALoopThatMayReturn) {
  if (device().properties().backend == "webgpu") GTEST_SKIP() << "WGSL does not promise signed zeros";
  const Kernel kernel{"carry", [](In<float> x, In<uint32_t> counts, Out<uint32_t> y) {
                        const F32 kept = x[unit_pos()];
                        for (const U32 i : range(counts[unit_pos()] % 6)) {
                          y[unit_pos()] = 1;
                          return_if((i >> i) % 3 == 1);
                        }
                        y[unit_pos()] = bit_cast<uint32_t>(select(kept != kept, 1, kept));
                      }};
  const Device plain = without_optimization();
  const auto y = plain.zeros<uint32_t>(kUnits);
  plain.launch(kernel, {.cubes = 1, .units = kUnits}, plain.upload(std::vector(kUnits, -0.0F)), plain.upload(ramp()),
               y);
  EXPECT_EQ(y.download(), std::vector(kUnits, 0x80000000U));
}

TEST(Found, AWideRemainderLeavesAnotherAlone) {
  if (!device().properties().has_int64) GTEST_SKIP() << "the device has no 64-bit integers";
  const Kernel kernel{"remainders", [](In<std::uint64_t> x, Out<uint32_t> y) {
                        const U32 parity = cast<uint32_t>(x[0]) % 2;
                        const U32 kept = y[parity * 3];
                        for (const U64 turn : range(std::uint64_t{64})) return_if((turn >> turn) % 3 == 1);
                        y[1] = kept;
                      }};
  const Device plain = without_optimization();
  const auto y = plain.upload(ramp());
  plain.launch(kernel, {}, plain.upload(std::vector<std::uint64_t>{0x1234'5678'9ABC'DEF1}), y);
  EXPECT_EQ(y.download()[1], 3U);
}

TEST(Found, TheLeastShortIsNegatedAndWidened) {
  const Kernel kernel{"widen", [](In<int16_t> x, Out<uint32_t> y) { y[unit_pos()] = cast<uint32_t>(-x[unit_pos()]); }};
  const Device plain = without_optimization();
  const auto y = plain.zeros<uint32_t>(2);
  plain.launch(kernel, {.cubes = 1, .units = 2}, plain.upload(std::vector<int16_t>{-32768, 5}), y);
  EXPECT_EQ(y.download(), (std::vector<uint32_t>{0xFFFF8000, 0xFFFFFFFB}));
}

TEST(Found, TheLeastShortIsNegatedAndCompared) {
  const Kernel kernel{"floor", [](In<int16_t> x, Out<int16_t> y) { y[unit_pos()] = max(-x[unit_pos()], 0); }};
  const Device plain = without_optimization();
  const auto y = plain.zeros<int16_t>(2);
  plain.launch(kernel, {.cubes = 1, .units = 2}, plain.upload(std::vector<int16_t>{-32768, -5}), y);
  EXPECT_EQ(y.download(), (std::vector<int16_t>{0, 5}));
}

TEST(Found, AHalfIsNegatedInABranchOnAnInfiniteQuotient) {
  if (device().properties().backend == "webgpu") GTEST_SKIP() << "WGSL does not promise infinities";
  const Kernel kernel{"negate", [](In<Float16> x, In<uint32_t> table, Out<uint32_t> y) {
                        Value<Float16> half = x[0];
                        const U32 index = cast<uint32_t>(half / trunc(cast<Float16>(0x1p-24)));
                        if_((table[index] ^ index) % 3 == 0, [&] { half = -max(min(half, half), 2.5); });
                        y[0] = cast<uint32_t>(bit_cast<std::uint16_t>(select(half != half, 1, half)));
                        y[1] = index;
                      }};
  const Device plain = without_optimization();
  const auto y = plain.zeros<uint32_t>(2);
  plain.launch(kernel, {}, plain.upload(std::vector<Float16>{52256}), plain.upload(ramp()), y);
  EXPECT_EQ(y.download(), (std::vector<uint32_t>{0xFA61, 0xFFFFFFFF}));
}

TEST(Found, EveryThirdByteIsStored) {
  const Kernel kernel{"red", [](Out<std::uint8_t> pixels) { pixels[absolute_pos() * 3] = 255; }};
  std::vector<std::uint8_t> expected(3 * kUnits);
  for (int pixel = 0; pixel < kUnits; ++pixel) expected[3 * pixel] = 255;
  for (const Device& each : {device(), without_optimization()}) {
    const auto pixels = each.zeros<std::uint8_t>(expected.size());
    each.launch(kernel, {.cubes = 2, .units = kUnits / 2}, pixels);
    EXPECT_EQ(pixels.download(), expected);
  }
}

TEST(Found, AnEvenQuotientGivesAnIndexBesideWideArithmetic) {
  if (!device().properties().has_int64) GTEST_SKIP() << "the device has no 64-bit integers";
  const Kernel kernel{"parity", [](Out<uint32_t> y, Out<BFloat16> rest, U32 divisor) {
                        const U64 half = cast<std::uint64_t>(unit_pos_y() / divisor % 2);
                        y[half * 48 + cast<std::uint64_t>(absolute_pos())] = y[absolute_pos()];
                        rest[0] = fmod(BF16(0), BF16(0));
                      }};
  const Device plain = without_optimization();
  const auto y = plain.upload(ramp());
  plain.launch({.wide_index = true}, kernel, {.cubes = 1, .units = {4, 2, 3}}, y, plain.empty<BFloat16>(1), 1 << 22);
  EXPECT_EQ(y.download(), ramp());
}

TEST(Found, TheBitsOfASaturatedByteAreCounted) {
  const Kernel kernel{"count", [](Out<uint32_t> y, Out<BFloat16> rest, I32 whole) {
                        const auto byte = saturating_sub(cast<std::uint8_t>(whole), cast<std::uint8_t>(64));
                        y[0] = cast<uint32_t>(popcount(byte));
                        rest[0] = fmod(BF16(0), BF16(0));
                      }};
  const Device plain = without_optimization();
  const auto y = plain.upload(std::vector{9U});
  plain.launch(kernel, {}, y, plain.empty<BFloat16>(1), 775);
  EXPECT_EQ(y.download()[0], 0U);
}

TEST(Found, ANegativeZeroIsAssignedInABranch) {
  if (device().properties().backend == "webgpu") GTEST_SKIP() << "WGSL does not promise signed zeros";
  const Kernel kernel{"assign", [](Out<uint32_t> y) {
                        F32 value = bit_cast<float>(plane_pos());
                        if_(unit_pos() == 1, [&] {
                          value = -0.0F;
                          y[2] = 1;
                        });
                        y[unit_pos()] = bit_cast<uint32_t>(select(value != value, 1, value));
                      }};
  const Device plain = without_optimization();
  const auto y = plain.zeros<uint32_t>(3);
  plain.launch(kernel, {.cubes = 1, .units = 2}, y);
  EXPECT_EQ(y.download(), (std::vector<uint32_t>{0, 0x80000000, 1}));
}

}  // namespace
}  // namespace cubelet
