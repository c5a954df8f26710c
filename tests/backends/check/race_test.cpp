// Races that barriers prevent: within a plane, between planes and between cubes.
#include "planted.hpp"

namespace cubelet::check {
namespace {

using std::uint32_t;

const Trial kFourCubes{.grid = {.cubes = 4, .units = 64}};

TEST(CheckRaces, ReadOfANeighbourInThePlaneThoughUnitsRunInStep) {
  const std::string wording =
      "has a race on index 1 of the Shared declared at " + test::line(2) + ": unit 0 of cube 0 reads it at";
  expect_bug({}, {wording, "unit 1 of cube 0 writes it", "sync_plane()"}, [](const Buffers& b, bool bug) {
    const Shared<uint32_t> tile(64);
    tile[blamed(unit_pos())] = unit_pos();
    if (!bug) sync_plane();
    b.y[unit_pos()] = tile[blamed(unit_pos() ^ 1)];
  });
}

TEST(CheckRaces, PlaneBarrierDoesNotOrderPlanes) {
  expect_bug({}, {"race on index 0", "unit 32 of cube 0 reads"}, [](const Buffers& b, bool bug) {
    const Shared<uint32_t> tile(64);
    tile[blamed(unit_pos())] = unit_pos();
    bug ? sync_plane() : sync_cube();
    b.y[unit_pos()] = tile[blamed(unit_pos() % 32)];
  });
}

TEST(CheckRaces, ReadOfWhatALaterPlaneWritesFirstIsARaceAndNotUnwrittenMemory) {
  const Trial trial{.grid = {.cubes = 64, .units = 256}};
  expect_bug(trial, {"race on index 255", "unit 255 of cube 0 writes"}, [](const Buffers& b, bool bug) {
    const Shared<uint32_t> tile(256);
    tile[blamed(unit_pos())] = unit_pos();
    if (!bug) sync_cube();
    b.y[absolute_pos()] = tile[blamed(255 - unit_pos())];
  });
  expect_bug(trial, {"race on index 255"}, [](const Buffers& /*b*/, bool bug) {
    const Shared<uint32_t> bins(256);
    bins[blamed(unit_pos())] = 0;
    if (!bug) sync_cube();
    atomic_add(bins, blamed(255), 1);
  });
}

TEST(CheckRaces, CodeThatAssumesAPlaneOfThirtyTwo) {
  expect_bug({.device = "check:plane=16"}, {"race"}, [](const Buffers& b, bool bug) {
    const Shared<uint32_t> tile(64);
    tile[unit_pos()] = 0;
    sync_cube();
    tile[blamed(unit_pos())] = unit_pos();
    sync_plane();
    b.y[unit_pos()] = tile[blamed(unit_pos() ^ (bug ? U32(16) : plane_dim() / 2))];
  });
}

TEST(CheckRaces, PlaneOperationIsNoBarrier) {
  expect_bug({}, {"race"}, [](const Buffers& b, bool bug) {
    b.y[blamed(unit_pos())] = 1;
    const U32 total = plane_sum(unit_pos());
    if (!bug) sync_plane();
    b.y[unit_pos() + 64] = total + b.y[blamed(unit_pos() ^ 1)];
  });
}

TEST(CheckRaces, WriteAfterReadAcrossTurnsAtEveryPlaneWidth) {
  for (const char* device : {"check:plane=1", "check:plane=8", "check", "check:plane=128"}) {
    expect_bug({.device = device}, {"race", "The value is used at"}, [](const Buffers& b, bool bug) {
      const Shared<uint32_t> tile(64);
      U32 sum = 0;
      for (const U32 turn : range(3U)) {
        tile[blamed(unit_pos())] = b.ramp[turn * 64 + unit_pos()];
        sync_cube();
        sum += tile[blamed(63 - unit_pos())];
        if (!bug) sync_cube();
      }
      b.y[unit_pos()] = sum;
    });
  }
}

TEST(CheckRaces, TreeReductionWithoutItsLastBarriers) {
  expect_bug({.grid = {.cubes = 2, .units = 128}}, {"race"}, [](const Buffers& b, bool bug) {
    const Shared<uint32_t> sums(128);
    sums[unit_pos()] = b.ramp[absolute_pos()];
    for (int stride = 64; stride > 0; stride /= 2) {
      if (!bug || stride >= 32) sync_cube();
      if_(unit_pos() < stride, [&] { sums[blamed(unit_pos())] += sums[unit_pos() + stride]; });
    }
    if_(unit_pos() == 0, [&] { b.y[cube_pos()] = sums[0]; });
  });
}

TEST(CheckRaces, ShiftInPlace) {
  expect_bug({}, {"race", "buffer 1"}, [](const Buffers& b, bool bug) {
    const U32 next = b.y[blamed(unit_pos() + 1)];
    if (!bug) sync_cube();
    b.y[blamed(unit_pos())] = next + 1;
  });
}

TEST(CheckRaces, WriteOfTheValueThatIsThereStillRacesWithARead) {
  expect_bug({}, {"race"}, [](const Buffers& b, bool bug) {
    b.y[unit_pos()] = b.flags[blamed(0)];
    if (!bug) sync_cube();
    if_(unit_pos() == 63, [&] { b.flags[blamed(0)] = 0; });
  });
}

TEST(CheckRaces, OneUsedReadAmongManyDiscardedOnes) {
  expect_bug({}, {"race", "unit 40 of cube 0 reads"}, [](const Buffers& b, bool bug) {
    b.y[unit_pos()] = select(unit_pos() == (bug ? 40 : 63), b.flags[blamed(0)], 0);
    if_(unit_pos() == 63, [&] { b.flags[blamed(0)] = 1; });
  });
}

TEST(CheckRaces, RacyReadThatOnlySteersABranch) {
  expect_bug({}, {"race"}, [](const Buffers& b, bool bug) {
    if_(b.flags[blamed(0)] == 0, [&] { b.y[unit_pos()] = 1; });
    if (!bug) sync_cube();
    if_(unit_pos() == 63, [&] { b.flags[blamed(0)] = 1; });
  });
}

TEST(CheckRaces, DifferentValuesStoredToOneElement) {
  expect_bug({}, {"race on index 7 of buffer 1", "its own element"},
             [](const Buffers& b, bool bug) { b.y[blamed(7)] = bug ? unit_pos() : U32(5); });
}

TEST(CheckRaces, SameValueStoredWhileAnotherUnitStoresADifferentOneFirst) {
  expect_bug({}, {"race"}, [](const Buffers& b, bool bug) {
    if_(unit_pos() == 0, [&] { b.y[blamed(0)] = 1; });
    if (!bug) sync_cube();
    b.y[blamed(0)] = 2;
  });
}

TEST(CheckRaces, CounterWithoutAtomics) {
  expect_bug({}, {"race"}, [](const Buffers& b, bool bug) {
    if (bug) b.y[blamed(0)] += 1;
    if (!bug) atomic_add(b.y, 0, 1);
  });
}

TEST(CheckRaces, CubesThatForgetTheirPosition) {
  expect_bug(kFourCubes, {"race on index 0", "unit 0 of cube 1", "unit 0 of cube 0"}, [](const Buffers& b, bool bug) {
    b.y[blamed(bug ? Index(unit_pos()) : absolute_pos())] = b.ramp[absolute_pos()];
  });
}

TEST(CheckRaces, CubeBarrierDoesNotOrderCubes) {
  expect_bug(kFourCubes, {"race", "Nothing orders the two cubes"}, [](const Buffers& b, bool bug) {
    b.y[blamed(absolute_pos())] = 1;
    sync_storage();
    b.y[absolute_pos() + 256] = b.y[blamed(absolute_pos() ^ (bug ? 64 : 32))];
  });
}

TEST(CheckRaces, ReadOfWhatALaterCubeWrites) {
  const Trial trial{.grid = {.cubes = {2, 2}, .units = 8}};
  expect_bug(trial, {"race on index 24", "of cube 3 (x 1, y 1, z 0) writes"}, [](const Buffers& b, bool bug) {
    const U32 seen = b.y[blamed(absolute_pos() + (bug ? 24 : 32))];
    b.y[blamed(absolute_pos())] = seen;
  });
}

TEST(CheckRaces, VectorsThatOverlapScalarsOfTheSameBuffer) {
  const Device device = Device::open("check");
  const auto data = device.zeros<float>(64);
  const Kernel kernel{"mixed", [](Out<Vector<float>> wide, Out<float> narrow, int lane) {
                        wide[unit_pos()] = 1;
                        narrow[unit_pos() * 4 + lane] = 2;
                      }};
  device.launch(kernel, {.cubes = 1, .units = 16}, data.vectorized(4), data, 3);
  EXPECT_NO_THROW(device.sync());
  device.launch(kernel, {.cubes = 1, .units = 16}, data.vectorized(4), data, 4);
  const std::array lines{test::line(-6), test::line(-5)};
  EXPECT_TRUE(test::throws(ErrorKind::KernelFault, {"race on index 4 of buffer 0", lines[0], lines[1]},
                           [&] { device.sync(); }));
}

TEST(CheckRaces, NeighbouringBytesDoNotRace) {
  const auto y = run({}, [](const Buffers& b) {
    const Shared<std::uint8_t> bytes(64);
    bytes[unit_pos()] = cast<std::uint8_t>(unit_pos());
    sync_cube();
    b.y[unit_pos()] = cast<uint32_t>(bytes[63 - unit_pos()]);
  });
  EXPECT_EQ(y[3], 60U);
}

TEST(CheckRaces, ManyDiscardedRacyReadsAreFineAndTheLaunchTakesEffectOnce) {
  const auto y = run({.grid = {.cubes = 64, .units = 64}}, [](const Buffers& b) {
    for (const U32 turn : range(4U)) b.y[absolute_pos()] += select(turn > 9, b.y[absolute_pos() + 1], 1);
  });
  EXPECT_EQ(y, std::vector<uint32_t>(4096, 4));
}

}  // namespace
}  // namespace cubelet::check
