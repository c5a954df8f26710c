// Grids that the device reads from a buffer.
#include "fixture.hpp"

namespace cubelet::test {
namespace {

using std::uint32_t;
using IndirectGrids = OnDevice;

const Kernel kCount{"count", [](Out<uint32_t> cubes, U32 count) { cubes[0] = count; }};
const Kernel kNumber{"number", [](Out<int> y) { y[absolute_pos()] += cast<int>(absolute_pos() + cube_count()); }};

TEST_F(IndirectGrids, RunAsManyCubesAsAnEarlierKernelSays) {
  const Buffer<uint32_t> cubes = device.empty<uint32_t>(1);
  for (const int count : {0, 1, 3, 4097, 70'001}) {
    const Buffer<int> y = device.zeros<int>(2 * count + 2);
    device.launch(kCount, {}, cubes, count);
    device.launch(kNumber, IndirectGrid{cubes, 2}, y);
    std::vector<int> expected = ramp(2 * static_cast<std::size_t>(count), count);
    expected.insert(expected.end(), 2, 0);
    EXPECT_TRUE(y.download() == expected) << count;
  }
  EXPECT_LE(device.stats().compilations, 2);
}

TEST_F(IndirectGrids, HaveUpToThreeAxes) {
  const Kernel where{"where", [](Out<uint32_t> y) {
                       const Index counts = (cube_count_z() * 10 + cube_count_y()) * 10 + cube_count_x();
                       y[cube_pos()] =
                           cast<uint32_t>(((counts * 10 + cube_pos_z()) * 10 + cube_pos_y()) * 10 + cube_pos_x());
                     }};
  const Buffer<uint32_t> cubes = device.upload(std::array<uint32_t, 3>{3, 2, 4});
  for (const uint32_t depth : {1, 4}) {
    const Buffer<uint32_t> y = device.zeros<uint32_t>(24);
    device.launch(where, IndirectGrid{cubes.slice(0, depth == 1 ? 2 : 3)}, y);
    std::vector<uint32_t> expected(24);
    for (uint32_t at = 0; at < 6 * depth; ++at) {
      expected[at] = depth * 100'000 + 23'000 + at / 6 * 100 + at / 3 % 2 * 10 + at % 3;
    }
    EXPECT_EQ(y.download(), expected);
  }
}

TEST_F(IndirectGrids, AllowSharedMemoryAndReturnsOfEveryKind) {
  constexpr int kUnits = 4;
  constexpr int kCubes = 9000;
  const Kernel mixed{"mixed", [](Out<int> y) {
                       const I32 cube = cast<int>(cube_pos());
                       const I32 unit = cast<int>(unit_pos());
                       const Shared<int> tile(kUnits);
                       if_(cube % 2 == 1, [&] { return_if(cube % 3 == 0); });
                       tile[unit] = cube + unit;
                       sync_cube();
                       y[absolute_pos()] = tile[kUnits - 1 - unit];
                       for (const I32 outer : range(I32(3))) {
                         for (const I32 inner : range(I32(3))) {
                           if_(outer == 1, [&] { return_if(inner == unit + cube % 5); });
                           y[absolute_pos()] += 100'000;
                         }
                       }
                       if_(unit == 3, [&] { return_if(cube % 7 == 0); }).else_([&] { y[absolute_pos()] += 1; });
                       y[absolute_pos()] = -y[absolute_pos()];
                     }};
  const Buffer<int> direct = device.zeros<int>(kCubes * kUnits);
  const Buffer<int> indirect = device.zeros<int>(kCubes * kUnits);
  device.launch(mixed, {.cubes = kCubes, .units = kUnits}, direct);
  device.launch(mixed, IndirectGrid{device.upload(std::array<uint32_t, 1>{kCubes}), kUnits}, indirect);
  const std::vector<int> results = indirect.download();
  EXPECT_TRUE(results == direct.download());
  EXPECT_EQ(std::vector(results.begin(), results.begin() + kUnits), (std::vector{300'003, 400'002, 500'001, 900'000}));
}

TEST_F(IndirectGrids, AreReadAgainAtEachReplay) {
  const Buffer<uint32_t> cubes = device.empty<uint32_t>(1);
  const Buffer<int> y = device.zeros<int>(4);
  const GraphScalar<int> count;
  const Graph graph = device.capture([&] {
    device.launch(kCount, {}, cubes, count);
    device.launch(kIncrease, IndirectGrid{cubes}, y, 1);
  });
  for (const int each : {1, 3}) {
    count.set(each);
    graph.replay();
  }
  EXPECT_EQ(y.download(), (std::vector{2, 1, 1, 0}));
}

TEST_F(IndirectGrids, WrongOnesAreNamed) {
  const Buffer<int> y = device.zeros<int>(4);
  const Buffer<uint32_t> cubes = device.upload(std::array<uint32_t, 4>{1U << 16U, 1U << 16U, 1, 1});
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'number'", "1 to 3 elements", "has 4"},
                     [&] { device.launch(kNumber, IndirectGrid{cubes}, y); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"indirect grid", "no memory"},
                     [&] { device.launch(kNumber, IndirectGrid{}, y); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"argument 1", "counts of its indirect grid"},
                     [&] { device.launch(kCount, IndirectGrid{cubes.slice(2, 1)}, cubes, 1); }));
  device.launch(kNumber, IndirectGrid{cubes.slice(0, 2)}, y);
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"'number'", "indirect grid", "wide_index"}, [&] { device.sync(); }));
  EXPECT_EQ(y.download(), std::vector(4, 0));
}

}  // namespace
}  // namespace cubelet::test
