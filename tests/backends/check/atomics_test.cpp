// Atomics against plain accesses, hand-overs through releases and acquires, and waiting that never ends.
#include "planted.hpp"

namespace cubelet::check {
namespace {

using std::uint32_t;

const Trial kTwoCubes{.grid = {.cubes = 2, .units = 64}};
const Trial kManyCubes{.grid = {.cubes = 40, .units = 8}};

TEST(CheckAtomics, PlainReadOfACounterThatIsStillGrowing) {
  expect_bug({}, {"race", "atomically updates"}, [](const Buffers& b, bool bug) {
    atomic_add(b.flags, blamed(0), 1);
    if (!bug) sync_cube();
    b.y[unit_pos()] = b.flags[blamed(0)];
  });
}

TEST(CheckAtomics, HistogramClearedWithoutABarrier) {
  expect_bug({}, {"race", "Shared"}, [](const Buffers& /*b*/, bool bug) {
    const Shared<uint32_t> bins(64);
    bins[blamed(unit_pos())] = 0;
    if (!bug) sync_cube();
    atomic_add(bins, blamed(unit_pos() % 4), 1);
  });
}

TEST(CheckAtomics, PlainStoreToAFlagThatOthersLoad) {
  expect_bug({}, {"race", "atomically reads"}, [](const Buffers& b, bool bug) {
    b.y[unit_pos()] = atomic_load(b.flags, blamed(0));
    if_(unit_pos() == 63, [&] {
      if (bug) b.flags[blamed(0)] = 1;
      if (!bug) atomic_store(b.flags, 0, 1);
    });
  });
}

TEST(CheckAtomics, CubeScopeAcrossCubes) {
  expect_bug(kTwoCubes, {"race", "MemoryScope::Device"}, [](const Buffers& b, bool bug) {
    atomic_add(b.flags, blamed(0), 1, {.scope = bug ? MemoryScope::Cube : MemoryScope::Device});
  });
}

/// The first unit of one cube passes a number to the first unit of the other.
void hand_over(const Buffers& b, int from, Ordering on_store, Ordering on_load) {
  return_if(unit_pos() != 0);
  if_(cube_pos() == from, [&] {
    b.y[blamed(0)] = 42;
    atomic_store(b.flags, 0, 1, on_store);
  }).else_([&] {
    wait_for(b.flags, 0, on_load);
    b.y[1] = b.y[blamed(0)];
  });
}

TEST(CheckAtomics, HandOverWithoutARelease) {
  expect_bug(kTwoCubes, {"race"},
             [](const Buffers& b, bool bug) { hand_over(b, 0, bug ? Ordering{} : kRelease, kAcquire); });
}

TEST(CheckAtomics, HandOverToAnEarlierCubeWithoutAnAcquire) {
  expect_bug(kTwoCubes, {"race"},
             [](const Buffers& b, bool bug) { hand_over(b, 1, kRelease, bug ? Ordering{} : kAcquire); });
  EXPECT_EQ(run(kTwoCubes, [](const Buffers& b) { hand_over(b, 1, kRelease, kAcquire); })[1], 42U);
}

TEST(CheckAtomics, WriteAfterTheRelease) {
  expect_bug({}, {"race"}, [](const Buffers& b, bool bug) {
    if_(unit_pos() == 32, [&] {
      if (bug) atomic_store(b.flags, 0, 1, kRelease);
      b.y[blamed(0)] = 42;
      if (!bug) atomic_store(b.flags, 0, 1, kRelease);
    });
    if_(unit_pos() == 0, [&] {
      wait_for(b.flags, 0, kAcquire);
      b.y[1] = b.y[blamed(0)];
    });
  });
}

TEST(CheckAtomics, ReleaseCoversOtherUnitsOnlyAfterABarrier) {
  expect_bug(kTwoCubes, {"race"}, [](const Buffers& b, bool bug) {
    if_(cube_pos() == 0, [&] {
      b.y[blamed(unit_pos())] = 1;
      if (!bug) sync_cube();
      if_(unit_pos() == 63, [&] { atomic_store(b.flags, 0, 1, kRelease); });
    }).else_([&] {
      if_(unit_pos() == 0, [&] { wait_for(b.flags, 0, kAcquire); });
      sync_cube();
      b.y[absolute_pos()] = b.y[blamed(unit_pos())];
    });
  });
}

TEST(CheckAtomics, LastCubeSumsWithoutTheFences) {
  const auto body = [](const Buffers& b, bool bug) {
    const Shared<uint32_t> ticket(1);
    b.y[blamed(absolute_pos())] = 1;
    bug ? sync_cube() : sync_storage();
    if_(unit_pos() == 0, [&] { ticket[0] = atomic_add(b.flags, 0, 1); });
    bug ? sync_cube() : sync_storage();
    return_if(ticket[0] != 39);
    for (const U32 cube : range(40U)) atomic_add(b.y, 999, b.y[blamed(cube * 8 + unit_pos())]);
  };
  expect_bug(kManyCubes, {"race"}, body);
  EXPECT_EQ(run(kManyCubes, [&](const Buffers& b) { body(b, false); })[999], 320U);
}

TEST(CheckAtomics, OneReaderAmongManyIsLeftOutOfTheHandOver) {
  expect_bug({.grid = {.cubes = 40, .units = 1}}, {"race", "cube 17 reads"}, [](const Buffers& b, bool bug) {
    b.y[cube_pos() + 1] = b.y[blamed(0)];
    if_(cube_pos() == (bug ? 17 : 99), [&] { atomic_add(b.flags, 0, 1); }).else_([&] {
      if_(atomic_add(b.flags, 0, 1, kAcquireRelease) == 39, [&] { b.y[blamed(0)] = 1; });
    });
  });
}

TEST(CheckAtomics, LockThatIsNotReleased) {
  const auto body = [](const Buffers& b, bool bug) {
    return_if(unit_pos_in_plane() != 0);
    while_([&] { return atomic_compare_exchange(b.flags, 0, 0, 1, kAcquire) != 0; }, [] {});
    b.y[blamed(0)] += 1;
    atomic_store(b.flags, 0, 0, bug ? Ordering{} : kRelease);
  };
  expect_bug(kTwoCubes, {"race"}, body);
  EXPECT_EQ(run(kTwoCubes, [&](const Buffers& b) { body(b, false); })[0], 4U);
}

TEST(CheckAtomics, LongChainOfCubesIsOrderedEndToEnd) {
  const auto y = run({.grid = {.cubes = 50'000, .units = 1}}, [](const Buffers& b) {
    while_([&] { return atomic_load(b.flags, 0, kAcquire) != cast<uint32_t>(cube_pos()); }, [] {});
    b.y[cube_pos() % 4096] += 1;
    atomic_add(b.flags, 0, 1, kRelease);
  });
  EXPECT_EQ(y[0], 13U);
}

TEST(CheckWaiting, SpinOnAPlainLoad) {
  expect_bug({}, {"race"}, [](const Buffers& b, bool bug) {
    if_(unit_pos() == 32, [&] { atomic_store(b.flags, blamed(0), 1); });
    if (bug) while_([&] { return b.flags[blamed(0)] == 0; }, [] {});
    if (!bug) wait_for(b.flags, 0, {});
  });
}

TEST(CheckWaiting, FlagThatNobodySets) {
  expect_bug(kTwoCubes, {"deadlock", "unit 0 of cube 0"}, [](const Buffers& b, bool bug) {
    if_(absolute_pos() == 127, [&] { atomic_store(b.flags, bug ? 1 : 0, 1); });
    wait_for(b.flags, blamed(0), {});
  });
}

TEST(CheckWaiting, LockContendedWithinAPlane) {
  expect_bug({}, {"deadlock", "unit 1 of cube 0"}, [](const Buffers& b, bool bug) {
    Bool done = false;
    const auto attempt = [&] { done = atomic_exchange(b.flags, 0, 1, kAcquire) == 0; };
    const auto finish = [&] {
      b.y[0] += 1;
      atomic_store(b.flags, 0, 0, kRelease);
    };
    const auto attempt_and_finish = [&] {
      attempt();
      if_(done, finish);
    };
    if (bug) while_([&] { return !blamed(done); }, attempt);
    if (bug) finish();
    if (!bug) while_([&] { return !done; }, attempt_and_finish);
  });
}

TEST(CheckWaiting, SignalThatComesAfterTheBarrier) {
  expect_bug({}, {"deadlock"}, [](const Buffers& b, bool bug) {
    if_(unit_pos() == 0, [&] { wait_for(b.flags, blamed(0), {}); });
    if (bug) sync_cube();
    if_(unit_pos() == 32, [&] { atomic_store(b.flags, 0, 1); });
    if (!bug) sync_cube();
  });
}

TEST(CheckWaiting, GridBarrierOverMoreCubesThanCanRun) {
  expect_bug(kManyCubes, {"deadlock", "24 cubes cannot start while 16"}, [](const Buffers& b, bool bug) {
    const int cubes = bug ? 40 : target().processors;
    return_if((unit_pos() != 0) | (cube_pos() >= cubes));
    atomic_add(b.flags, 0, 1);
    while_([&] { return atomic_load(b.flags, 0) < blamed(cubes); }, [] {});
  });
}

TEST(CheckWaiting, SpinThatCountsItsTurnsLetsTheOtherCubeRun) {
  const auto y = run(kTwoCubes, [](const Buffers& b) {
    if_(absolute_pos() == 127, [&] { atomic_store(b.flags, 0, 1); });
    if_(absolute_pos() == 0, [&] {
      while_([&] { return atomic_load(b.flags, 0) == 0; }, [&] { b.y[0] += 1; });
      b.y[1] = 7;
    });
  });
  EXPECT_EQ(y[1], 7U);
}

TEST(CheckWaiting, CounterThatStepsOverItsEnd) {
  expect_bug({.device = "check:steps=100000"}, {"without end", "100000 steps"}, [](const Buffers& b, bool bug) {
    U32 i = 0;
    const auto turn = [&] {
      for (const U32 inner : range(3U)) b.y[unit_pos()] += inner;
      i += 2;
    };
    while_([&] { return i != blamed(bug ? 101 : 100); }, turn);
  });
}

}  // namespace
}  // namespace cubelet::check
