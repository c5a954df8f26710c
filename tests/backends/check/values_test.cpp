// Values that cannot be trusted: unwritten memory, false promises, absent units, and what strict mode adds.
#include "planted.hpp"

namespace cubelet::check {
namespace {

using std::uint32_t;

const Trial kStrict{.device = "check:strict"};
const Trial kUnchecked{.options = {.unchecked = true}};
const Trial kPartialPlane{.grid = {.cubes = 1, .units = 40}};

TEST(CheckUnwritten, SharedThatIsFilledInPart) {
  expect_bug({}, {"unit 48 of cube 0 reads index 48 of the Shared", "nothing has written"},
             [](const Buffers& b, bool bug) {
               const Shared<uint32_t> tile(64);
               if_(unit_pos() < 48, [&] { tile[unit_pos()] = 1; });
               sync_cube();
               const U32 value = tile[blamed(unit_pos())];
               b.y[blamed(unit_pos())] = bug ? value * 2 : select(unit_pos() < 48, value * 2, 0);
             });
}

TEST(CheckUnwritten, SharedThatOnlyAnEarlierCubeWrote) {
  expect_bug({.grid = {.cubes = 2, .units = 4}}, {"unwritten", "cube 1"}, [](const Buffers& b, bool bug) {
    const Shared<uint32_t> tile(4);
    if_(cube_pos() < (bug ? 1 : 2), [&] { tile[unit_pos()] = 1; });
    b.y[absolute_pos()] = tile[blamed(unit_pos())];
  });
}

TEST(CheckUnwritten, SharedThatOnlyAnEarlierTurnWrote) {
  expect_bug({}, {"unwritten"}, [](const Buffers& b, bool bug) {
    for (const U32 turn : range(2U)) {
      const Shared<uint32_t> tile(64);
      sync_cube();
      if_(turn < (bug ? 1 : 2), [&] { tile[unit_pos()] = 1; });
      sync_cube();
      b.y[unit_pos()] += tile[blamed(63 - unit_pos())];
    }
  });
}

TEST(CheckUnwritten, AccumulationIntoAnEmptyBuffer) {
  expect_bug({}, {"unwritten", "index 0 of buffer 3"}, [](const Buffers& b, bool bug) {
    if (!bug) b.fresh[unit_pos()] = 0;
    b.fresh[blamed(unit_pos())] += 1;
  });
}

TEST(CheckUnwritten, AtomicOnAnEmptyBuffer) {
  expect_bug({}, {"unwritten", "atomically updates index 5"}, [](const Buffers& b, bool bug) {
    if (!bug) atomic_exchange(b.fresh, 5, 0);
    atomic_add(b.fresh, blamed(5), 1);
  });
}

TEST(CheckUnwritten, UninitializedLocal) {
  expect_bug({}, {"unwritten", "index 3 of the Local"}, [](const Buffers& b, bool bug) {
    const Local<uint32_t> digits(4, kUninitialized);
    for (const U32 place : range(bug ? 3U : 4U)) digits[place] = place;
    b.y[unit_pos()] = digits[blamed(unit_pos() % 4)];
  });
}

TEST(CheckUnwritten, DoubtSurvivesALocalAndAShuffle) {
  expect_bug({}, {"unwritten", "index 1 of buffer 3"}, [](const Buffers& b, bool bug) {
    const Local<uint32_t> kept(1);
    b.fresh[unit_pos() * 2] = 1;
    sync_cube();
    kept[0] = b.fresh[blamed(unit_pos())];
    b.y[blamed(unit_pos())] = plane_shuffle(kept[0], bug ? 1 : 2);
  });
}

TEST(CheckUnwritten, GarbageAsAnIndexOrACondition) {
  expect_bug({}, {"unwritten"}, [](const Buffers& b, bool bug) {
    const U32 looked_up = b.ramp[b.fresh[blamed(unit_pos())]];
    if_((unit_pos() >= (bug ? 63 : 64)) & (looked_up > 0), [&] { b.y[0] = 1; });
  });
}

TEST(CheckPromises, UniformInEachPlaneButNotInTheCube) {
  expect_bug({}, {"false assume_uniform()", "1 in unit 32 of cube 0, but 0 in unit 0"}, [](const Buffers& b, bool bug) {
    b.y[unit_pos()] = assume_uniform(blamed(unit_pos() / 32), bug ? Uniformity::Cube : Uniformity::Plane);
  });
}

TEST(CheckPromises, UniformInEachCubeButNotInTheGrid) {
  expect_bug({.grid = {.cubes = 2, .units = 8}}, {"false assume_uniform()", "cube 1"}, [](const Buffers& b, bool bug) {
    b.y[absolute_pos()] = assume_uniform(b.ramp[blamed(cube_pos())], bug ? Uniformity::Grid : Uniformity::Cube);
  });
}

TEST(CheckPromises, FalseOnlyInALaterTurn) {
  expect_bug({}, {"false assume_uniform()"}, [](const Buffers& b, bool bug) {
    for (const U32 turn : range(bug ? 4U : 3U)) {
      b.y[unit_pos()] += assume_uniform(blamed(turn + (unit_pos() + turn * 64) / 224));
    }
  });
}

TEST(CheckPromises, BarrierBehindAFalsePromise) {
  expect_bug({}, {"false assume_uniform()", "false in unit 32"}, [](const Buffers& /*b*/, bool bug) {
    if_(assume_uniform(unit_pos() < blamed(bug ? 32 : 64)), [] { sync_cube(); });
  });
}

TEST(CheckPlanes, ShuffleFromAnAbsentUnit) {
  expect_bug(kPartialPlane, {"unit 32 of cube 0 asks for unit 16 of a plane that has only 8"},
             [](const Buffers& b, bool bug) {
               const U32 other = plane_shuffle_xor(unit_pos(), blamed(16));
               b.y[unit_pos()] = bug ? other : select((unit_pos() ^ 16) < cube_dim(), other, 0);
             });
}

TEST(CheckPlanes, BroadcastFromTheLastUnitOfAPartialPlane) {
  expect_bug(kPartialPlane, {"absent unit"}, [](const Buffers& b, bool bug) {
    const U32 last = bug ? plane_dim() - 1 : plane_max(unit_pos_in_plane());
    b.y[unit_pos()] = plane_broadcast(plane_inclusive_sum(unit_pos()), blamed(last));
  });
}

TEST(CheckBounds, UncheckedWritePastTheEnd) {
  expect_bug(kUnchecked, {"unchecked launch: unit 16 of cube 0 writes index 16 of buffer 2, where the size is 16"},
             [](const Buffers& b, bool bug) {
               if (!bug) return_if(unit_pos() >= b.flags.size());
               b.flags[blamed(unit_pos())] = 1;
             });
}

TEST(CheckBounds, UncheckedReadAtANegativeIndex) {
  expect_bug(kUnchecked, {"reads index -1 of buffer 0"}, [](const Buffers& b, bool bug) {
    const I32 left = cast<std::int32_t>(unit_pos()) - 1;
    b.y[unit_pos()] = b.ramp[blamed(bug ? left : max(left, 0))];
  });
}

TEST(CheckBounds, UncheckedReadThatSelectWouldDiscardCanStillCrashADevice) {
  expect_bug(kUnchecked, {"reads index 1000"}, [](const Buffers& b, bool bug) {
    const U32 i = unit_pos() * 100;
    b.y[unit_pos()] = select(i < 1000, b.ramp[blamed(bug ? i : min(i, 999))], 0);
  });
}

TEST(CheckBounds, UncheckedIndexThatANarrowingWouldBringIntoBounds) {
  expect_bug(kUnchecked, {"index 4294967296 of the Local"}, [](const Buffers& /*b*/, bool bug) {
    const Local<uint32_t> scratch(4);
    scratch[blamed(U64(1) << (bug ? 32 : 1))] = 1;
  });
}

TEST(CheckStrict, ReadPastTheEnd) {
  const auto body = [](const Buffers& b, bool bug) {
    const U32 value = b.ramp[blamed(unit_pos() + 990)];
    b.y[unit_pos()] = bug ? value : select(unit_pos() < 10, value, 0);
  };
  expect_bug(kStrict, {"out of bounds", "index 1000 of buffer 0, where the size is 1000"}, body);
  EXPECT_EQ(run({}, [&](const Buffers& b) { body(b, true); })[10], 0U);
}

TEST(CheckStrict, WritePastTheEndOfASlice) {
  expect_bug(kStrict, {"writes index 4 of buffer 1, where the size is 4"},
             [](const Buffers& b, bool bug) { b.y.slice(unit_pos() * 4, 4)[blamed(bug ? 4 : 3)] = 1; });
}

TEST(CheckStrict, AtomicPastTheEnd) {
  expect_bug(kStrict, {"atomically updates index 16"},
             [](const Buffers& b, bool bug) { atomic_add(b.flags, blamed(unit_pos() % (bug ? 17 : 16)), 1); });
}

TEST(CheckStrict, DivisionByZero) {
  expect_bug({.device = "check:plane=64:strict"}, {"divides by zero, in unit 0"}, [](const Buffers& b, bool bug) {
    const U32 rest = 100 % blamed(unit_pos());
    b.y[unit_pos()] = bug ? rest : select(unit_pos() != 0, rest, 0);
  });
}

TEST(CheckStrict, OversizedShift) {
  expect_bug(kStrict, {"unit 32 of cube 0 shifts a value of 32 bits by 32"},
             [](const Buffers& b, bool bug) { b.y[unit_pos()] = 1 << blamed(bug ? unit_pos() : unit_pos() % 32); });
}

TEST(CheckStrict, TheLanguageItselfBreaksNoRule) {
  for (const char* device : {"check:strict:plane=1", "check:strict", "check:strict:plane=128"}) {
    const auto y = run({.grid = {.cubes = 1, .units = 100}, .device = device}, [](const Buffers& b) {
      const Ballot ballot = plane_ballot(unit_pos() % 2 == 0);
      U32 sum = ballot.count_before(plane_dim()) - ballot.count() + cast<uint32_t>(ballot.test(0));
      sum += plane_shuffle_down(U32(1), 3) + plane_shuffle_up(U32(1), 3);
      for (const U32 i : range(0U, 4U, unit_pos())) sum += i;
      b.y[unit_pos()] = sum;
    });
    EXPECT_EQ(y[0], 3U) << device;
  }
}

}  // namespace
}  // namespace cubelet::check
