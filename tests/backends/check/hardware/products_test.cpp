// Products whose registers or tiles are touched in flight, or are not ready.
#include "arrays.hpp"

namespace cubelet::check {
namespace {

using hopper::multiply_async;
using hopper::wait_multiplies;

TEST(CheckProducts, AnAccumulatorIsReadWhileItsBatchIsPending) {
  expect_hazard(groups(1), {"an accumulator in flight", "wait_multiplies()"}, [](const Arrays& a, bool bug) {
    const SharedTile<float> left = ones(kRows);
    const SharedTile<float> right = ones(8).transposed();
    const RegisterTile<float> first = accumulator();
    const RegisterTile<float> second = accumulator();
    multiply_async(first, left, right);
    multiply_async(blamed(second), left, right);
    wait_multiplies(1);
    a.y[unit_pos()] = blamed(bug ? second : first).get(0);
    wait_multiplies();
  });
}

TEST(CheckProducts, AFactorInRegistersIsLoadedAgainInFlight) {
  expect_hazard(groups(1), {"a factor in flight"}, [](const Arrays& a, bool bug) {
    const SharedTile<float> left = ones(16);
    const SharedTile<float> right = ones(8).transposed();
    const RegisterTile<float> factor(FragmentUse::A, 16, kDepth);
    const RegisterTile<float> sums = accumulator();
    for ([[maybe_unused]] const I32 turn : range(2)) {
      factor.load(blamed(left));
      multiply_async(sums, blamed(factor), right);
      wait_multiplies(bug ? 1 : 0);
    }
    wait_multiplies();
    keep(sums, a.y);
  });
}

TEST(CheckProducts, AStageIsReleasedBeforeTheWaitThatRetiresItsProduct) {
  for (const int cubes : {1, 2}) {
    expect_hazard(groups(4, cubes), {"race", "a product by group", "a bulk load into"}, [&](const Arrays& a, bool bug) {
      const hopper::Cluster cluster(cubes);
      hopper::Pipeline pipeline(2, 3, hopper::Sharing::Cluster);
      const SharedTile<float> tiles(kRows, kDepth, {.count = 2});
      const SharedTile<float> right = ones(8).transposed();
      const auto produce = [&] {
        for (const I32 turn : range(kTurns)) {
          pipeline.produce([&](auto& stage) { stage.load_together(a.source, blamed(tiles), {{0, turn * kDepth}}); });
        }
      };
      hopper::specialize(produce, [&](const U32& consumer) {
        const RegisterTile<float> sums = accumulator();
        for (const I32 turn : range(kTurns)) {
          multiply_async(sums, blamed(tiles[pipeline.wait()]), right);
          // Only the first of three is wrong, so the others' later reads must not make it be forgotten.
          if_(consumer == 0, [&] { wait_multiplies(bug ? 2 : 1); }).else_([] { wait_multiplies(1); });
          if_(turn > 0, [&] { pipeline.release(); });
        }
        wait_multiplies();
        keep(sums, a.y);
      });
    });
  }
}

TEST(CheckProducts, OneUnitMayReleaseAStageForItsGroup) {
  expect_hazard(groups(2), {"race", "a product by group 1"}, [](const Arrays& a, bool bug) {
    const SharedTile<float> tile(kRows, kDepth);
    const SharedTile<float> right = ones(8).transposed();
    const hopper::Barrier full(1);
    const hopper::Barrier free(1);
    const auto produce = [&] {
      for (const U32 turn : range(2U)) {
        free.wait(turn + 1);
        full.arrive(kTileBytes);
        a.source.load(blamed(tile), {{0, 0}}, full);
      }
    };
    hopper::specialize(produce, [&](const U32&) {
      const RegisterTile<float> sums = accumulator();
      for (const U32 turn : range(2U)) {
        full.wait(turn);
        multiply_async(sums, blamed(tile), right);
        bug ? hopper::sync_group() : wait_multiplies();
        if_(hopper::unit_pos_in_group() == 0, [&] { free.arrive(); });
      }
      wait_multiplies();
      keep(sums, a.y);
    });
  });
}

TEST(CheckProducts, AFenceCountsOnlyBetweenTheWriteAndTheProduct) {
  enum Place : std::uint8_t { kBeforeWrite, kBeforeBarrier, kAfterBarrier };
  for (const Place right_place : {kBeforeBarrier, kAfterBarrier}) {
    expect_hazard(groups(1), {"lacks a fence", "a product by group 0"}, [&](const Arrays& a, bool bug) {
      const auto fence_at = [&](Place place) {
        if (place == (bug ? kBeforeWrite : right_place)) hopper::fence_shared();
      };
      const SharedTile<float> right = ones(8).transposed();
      const SharedTile<float> left(kRows, kDepth);
      fence_at(kBeforeWrite);
      fill(blamed(left), kRows, 2);
      fence_at(kBeforeBarrier);
      sync_cube();
      fence_at(kAfterBarrier);
      const RegisterTile<float> sums = accumulator();
      multiply_async(sums, blamed(left), right);
      wait_multiplies();
      keep(sums, a.y);
    });
  }
}

TEST(CheckProducts, UnwrittenRowsMatterOnlyIfABulkStoreKeepsThem) {
  expect_hazard(groups(1), {"unwritten", "a product by group 0"}, [](const Arrays& a, bool bug) {
    const SharedTile<float> right = ones(8).transposed();
    const SharedTile<float> left(kRows, kDepth);
    fill(left, bug ? kRows - 4 : kRows - 3, 2);
    hopper::fence_shared();
    sync_cube();
    const RegisterTile<float> sums = accumulator();
    multiply_async(sums, blamed(left), right);
    wait_multiplies();
    const SharedTile<float> staged(kRows, 8);
    sums.store(staged.block(plane_pos(), 0, 16, 8));
    hopper::fence_shared();
    sync_cube();
    if_(unit_pos() == 0, [&] {
      a.target.store(blamed(staged), {{0, 0}});
      hopper::wait_stores();
    });
  });
}

TEST(CheckProducts, AnUnwrittenColumnSpoilsOnlyItsOwnResults) {
  expect_hazard({.cubes = 1, .units = 32}, {"unwritten"}, [](const Arrays& a, bool bug) {
    const SharedTile<float> columns(8, kDepth);
    fill(columns, 5, 2);
    sync_cube();
    const RegisterTile<float> left(FragmentUse::A, 16, kDepth);
    const RegisterTile<float> right(FragmentUse::B, kDepth, 8);
    right.load(blamed(columns.transposed()));
    const RegisterTile<float> sums = accumulator();
    multiply_add(sums, left, right, Precision::Tf32);
    if_(sums.first_column() + sums.column_offset(1) < (bug ? 6 : 5), [&] { a.y[blamed(unit_pos())] = sums.get(1); });
  });
}

TEST(CheckProducts, AnUninitialisedAccumulatorIsAddedTo) {
  expect_hazard(groups(1), {"unwritten", "the Local"}, [](const Arrays& a, bool bug) {
    const RegisterTile<float> sums(FragmentUse::Accumulator, 16, 8, kUninitialized);
    multiply_async(blamed(sums), ones(kRows), ones(8).transposed(), bug);
    wait_multiplies();
    keep(sums, a.y);
  });
}

TEST(CheckProducts, ACubeEndsWithAProductInFlight) {
  expect_hazard(groups(1), {"ends too soon", "a product by group 0"}, [](const Arrays&, bool bug) {
    multiply_async(blamed(accumulator()), ones(kRows), ones(8).transposed());
    wait_multiplies(bug ? 1 : 0);
  });
}

TEST(CheckProducts, APlaneLeavesItsGroup) {
  expect_hazard(groups(2), {"all four planes", "unit 96 of cube 0 goes another way"}, [](const Arrays&, bool bug) {
    const SharedTile<float> left = ones(kRows);
    const SharedTile<float> right = ones(8).transposed();
    if_(blamed(plane_pos()) < (bug ? 3 : 4), [&] {
      multiply_async(accumulator(), blamed(left), right);
      wait_multiplies();
    });
  });
}

TEST(CheckProducts, ThePlanesOfAGroupNameDifferentTiles) {
  expect_hazard(groups(2), {"do not act alike", "other operands"}, [](const Arrays&, bool bug) {
    const SharedTile<float> left = ones(2 * kRows).block(plane_pos() / (bug ? 2 : 4), 0, kRows, kDepth);
    multiply_async(accumulator(), blamed(left), ones(8).transposed());
    wait_multiplies();
  });
}

TEST(CheckProducts, Tf32IsTruncated) {
  const std::vector<float> y = run_on_hopper({.cubes = 1, .units = 32}, [](const Arrays& a) {
    const RegisterTile<float> left(FragmentUse::A, 16, kDepth);
    const RegisterTile<float> right(FragmentUse::B, kDepth, 8);
    left.fill(1 + 0x1p-10F + 0x1p-11F + 0x1p-12F);
    right.fill(1);
    const RegisterTile<float> sums = accumulator();
    multiply_add(sums, left, right, Precision::Tf32);
    keep(sums, a.y);
  });
  EXPECT_EQ(y[0], kDepth * (1 + 0x1p-10F));
}

}  // namespace
}  // namespace cubelet::check
