// Barriers in straight code, branches and loops, and the values that live across them.
#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

TEST(Barrier, ATreeReductionSumsTheLargestCube) {
  const int units = static_cast<int>(std::bit_floor(static_cast<unsigned>(device().properties().max_units)));
  probe({.cubes = 2, .units = units}, [&](Probe& p) {
    const Shared<int> sums(units);
    sums[unit_pos()] = p.load<int>(kUnit);
    U32 stride = units / 2;
    while_([&] { return stride > 0; },
           [&] {
             sync_cube();
             if_(unit_pos() < stride, [&] { sums[unit_pos()] += sums[unit_pos() + stride]; });
             stride /= 2;
           });
    sync_cube();
    p.expect(sums[0], [&](int unit) { return unit / units * units * units + units * (units - 1) / 2; });
  });
}

TEST(Barrier, InNestedLoopsWhoseCountsDifferBetweenCubes) {
  static constexpr int kUnits = 45;
  probe({.cubes = 4, .units = kUnits}, [](Probe& p) {
    const Shared<int> ring(kUnits);
    I32 held = cast<int>(unit_pos());
    F32 carried = p.load<float>(kUnit);
    for (const Index outer : range(cube_pos())) {
      for (const I32 inner : range(5)) {
        continue_if(inner == 1);
        ring[unit_pos()] = held;
        sync_cube();
        held = ring[(unit_pos() + 1) % kUnits];
        if_(unit_pos() % 2 == 0, [&] { carried += 0.5; });
        sync_cube();
        break_if(cast<Index>(inner) == outer + 2);
      }
    }
    const auto turns = [](int unit) { return std::array{0, 2, 5, 9}[unit / kUnits]; };
    p.expect(held, [=](int unit) { return (unit + turns(unit)) % kUnits; });
    p.expect(carried, [=](int unit) { return unit + (unit % kUnits % 2 == 0 ? turns(unit) / 2.0 : 0); });
  });
}

TEST(Barrier, InBranchesThatWholeCubesTake) {
  const Kernel kernel{"uniform_branches", [](In<int> modes, Out<int> y) {
                        const Shared<int> staged(cube_dim());
                        const I32 mode = modes[cube_pos()];
                        return_if(mode == 0);
                        I32 value = cast<int>(unit_pos());
                        staged[unit_pos()] = value;
                        if_(mode == 1, [&] {
                          sync_cube();
                          value = staged[39 - unit_pos()];
                        }).else_([&] {
                          sync_cube();
                          value += staged[39];
                        });
                        y[absolute_pos()] = value;
                      }};
  const auto y = upload(DType::I32, Reals(120, -1));
  device().launch(kernel, {.cubes = 3, .units = 40}, upload(DType::I32, {2, 0, 1}), y);
  EXPECT_TRUE(holds(y, generate(120, [](int at) { return at < 40 ? at + 39 : at < 80 ? -1 : 119 - at; })));
}

TEST(Barrier, UnderAConditionThatIsPromisedToBeUniform) {
  probe({.cubes = 2, .units = 40}, [](Probe& p) {
    const Shared<int> countdown(1);
    if_(unit_pos() == 39, [&] { countdown[0] = 3 + cast<int>(cube_pos()); });
    sync_cube();
    I32 turns;
    while_([&] { return assume_uniform(countdown[0]) > 0; },
           [&] {
             sync_cube();
             if_(cast<int>(unit_pos()) == 7 * turns, [&] { countdown[0] -= 1; });
             sync_cube();
             ++turns;
           });
    p.expect(turns, [](int unit) { return 3 + unit / 40; });
  });
}

TEST(Barrier, OrdersACubesAccessesToBuffers) {
  probe({.cubes = 2, .units = 100}, {.scratch = upload(DType::I32, ramp(200))}, [](Probe& p) {
    const Out<Any> own = p.scratch().slice(100 * cube_pos(), 100);
    const Value<Any> before = own[99 - unit_pos()];
    sync_cube();
    own[unit_pos()] = 2 * before;
    sync_cube();
    p.expect(own[99 - unit_pos()], [](int unit) { return 2 * unit; });
    p.expect(before, [](int unit) { return unit / 100 * 100 + 99 - unit % 100; });
  });
}

TEST(Barrier, ATiledTransposeCoversARaggedMatrix) {
  static constexpr int kTile = 8, kRows = 19, kColumns = 29;
  const Kernel transpose{"transpose", [](In<float> x, Out<float> y, Index rows, Index columns) {
                           const Shared<float> tile(kTile * (kTile + 1));
                           tile[unit_pos_y() * (kTile + 1) + unit_pos_x()] =
                               x[absolute_pos_y() * columns + absolute_pos_x()];
                           sync_cube();
                           const Index row = cube_pos_y() * kTile + unit_pos_x();
                           const Index column = cube_pos_x() * kTile + unit_pos_y();
                           return_if((row >= rows) | (column >= columns));
                           y[column * rows + row] = tile[unit_pos_x() * (kTile + 1) + unit_pos_y()];
                         }};
  const auto y = device().zeros<float>(kRows * kColumns);
  device().launch(transpose, Grid::cover({kColumns, kRows}, {kTile, kTile}), upload(DType::F32, ramp(y.size())), y,
                  kRows, kColumns);
  EXPECT_TRUE(holds(y, generate(y.size(), [](int at) { return at % kRows * kColumns + at / kRows; })));
}

TEST(Barrier, ThatSomeUnitsWouldMissIsAnErrorWithBothLines) {
  const Kernel in_branch{"in_branch", [] {
                           if_(unit_pos() < 64, [] {  // Only a quarter of the cube.
                             sync_cube();
                           });
                         }};
  const std::string barrier = line(-3);
  const std::string branch = "branch on line " + std::to_string(__LINE__ - 5);
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {barrier, branch},
                     [&] { device().launch(in_branch, {.cubes = 1, .units = 256}); }));

  const Kernel after_return{"after_return", [](Index count) {
                              return_if(absolute_pos() >= count);
                              sync_cube();
                            }};
  const std::string late_barrier = line(-2);
  const std::string exit = "return_if() on line " + std::to_string(__LINE__ - 4);
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {late_barrier, exit},
                     [&] { device().launch(after_return, Grid::cover(100), 100); }));
}

}  // namespace
}  // namespace cubelet::test
