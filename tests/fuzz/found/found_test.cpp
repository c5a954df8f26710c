// Small kernels that random programs were shrunk to, each of which some device once got wrong.
#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include <cmath>
#include <numeric>

#include "runtime/device_access.hpp"
#include "support/devices.hpp"

namespace cubelet {
namespace {

using std::uint32_t;
using test::device;

constexpr int kUnits = 128;

std::vector<uint32_t> ramp() {
  std::vector<uint32_t> numbers(kUnits);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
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
  const Device plain = runtime::make_device(runtime::open_backend(device().properties().backend), {.optimize = false});
  const auto y = plain.upload(std::vector{-0.0F});
  plain.launch(kernel, {}, y);
  EXPECT_FALSE(std::signbit(y.download()[0]));
}

}  // namespace
}  // namespace cubelet
