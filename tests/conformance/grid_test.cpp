// Grids of every shape and size, and the options of a launch.
#include <algorithm>

#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

void expect_topology(Probe& p, Dim3 cubes, Dim3 units) {
  const auto each = static_cast<int>(units.x * units.y * units.z);
  const auto unit_at = [=](int at) {
    return Dim3(at % each % units.x, at % each / units.x % units.y, at % each / units.x / units.y);
  };
  const auto cube_at = [=](int at) {
    return Dim3(at / each % cubes.x, at / each / cubes.x % cubes.y, at / each / cubes.x / cubes.y);
  };
  EXPECT_EQ(cube_dim(), each);
  EXPECT_TRUE(Dim3(cube_dim_x(), cube_dim_y(), cube_dim_z()) == units);
  p.expect(absolute_pos(), kUnit);
  p.expect(unit_pos(), [=](int at) { return at % each; });
  p.expect(cube_pos(), [=](int at) { return at / each; });
  p.expect(cube_count(), cubes.x * cubes.y * cubes.z);

  const std::array axes{&Dim3::x, &Dim3::y, &Dim3::z};
  const std::array unit{unit_pos_x(), unit_pos_y(), unit_pos_z()};
  const std::array cube{cube_pos_x(), cube_pos_y(), cube_pos_z()};
  const std::array count{cube_count_x(), cube_count_y(), cube_count_z()};
  const std::array absolute{absolute_pos_x(), absolute_pos_y(), absolute_pos_z()};
  for (std::size_t number = 0; number < 3; ++number) {
    const auto axis = axes[number];
    p.expect(unit[number], [=](int at) { return unit_at(at).*axis; });
    p.expect(cube[number], [=](int at) { return cube_at(at).*axis; });
    p.expect(count[number], cubes.*axis);
    p.expect(absolute[number], [=](int at) { return cube_at(at).*axis * units.*axis + unit_at(at).*axis; });
  }
}

TEST(Grids, PositionsRunFastestAlongX) {
  for (const Grid& grid :
       {Grid{5, 7}, Grid{{3, 2}, {16, 4}}, Grid{{2, 3, 4}, {3, 5, 2}}, Grid{{1, 1, 2}, {1, 1, 100}}}) {
    probe(grid, [&](Probe& p) { expect_topology(p, grid.cubes, grid.units); });
  }
}

const Kernel kCount{"count_visits", [](Out<std::uint8_t> visits) { visits[absolute_pos()] += 1; }};

void expect_one_visit_each(const Grid& grid, std::size_t count) {
  const auto visits = device().zeros<std::uint8_t>(count);
  device().launch(kCount, grid, visits);
  constexpr std::size_t kChunk = 1 << 26;
  const std::vector<std::uint8_t> ones(std::min(count, kChunk), 1);
  std::vector<std::uint8_t> chunk;
  for (std::size_t begin = 0; begin < count; begin += kChunk) {
    chunk.resize(std::min(kChunk, count - begin));
    visits.slice(begin, chunk.size()).download(chunk);
    ASSERT_TRUE(std::equal(chunk.begin(), chunk.end(), ones.begin())) << "from element " << begin << " of " << count;
  }
}

TEST(Grids, CoverGivesAtLeastThatManyUnits) {
  const std::size_t each = device().properties().default_units;
  for (const std::size_t count : {std::size_t{1}, each - 1, each, each + 1, 10 * each + 3}) {
    expect_one_visit_each(Grid::cover(count), count);
  }
}

TEST(Grids, AnEmptyOneDoesNothing) {
  const auto visits = device().zeros<std::uint8_t>(4);
  for (const Grid& grid : {Grid::cover(0), Grid{0, 64}, Grid{{3, 0, 2}, 64}}) device().launch(kCount, grid, visits);
  EXPECT_TRUE(holds(visits, {0, 0, 0, 0}));
}

TEST(Grids, RunPast65535CubesAlongEachAxis) {
  for (const Dim3 cubes : {Dim3(65537), Dim3(2, 65537), Dim3(1, 2, 65537)}) {
    expect_one_visit_each({.cubes = cubes, .units = 1}, cubes.x * cubes.y * cubes.z);
  }
}

TEST(Grids, TheLastOf4194241ElementsArrives) {
  constexpr int kElements = 4'194'241;
  const Kernel copy{"copy", [](In<std::uint8_t> x, Out<std::uint8_t> y) { y[absolute_pos()] = x[absolute_pos()]; }};
  const auto x = device().empty<std::uint8_t>(kElements), y = device().zeros<std::uint8_t>(kElements);
  x.fill(7);
  device().launch(copy, Grid::cover(kElements, 64), x, y);
  EXPECT_TRUE(y.download() == std::vector<std::uint8_t>(kElements, 7));
}

TEST(Grids, EachOf2To31PlusOneUnitsWritesOnce) {
  constexpr std::uint64_t kUnits = (std::uint64_t{1} << 31U) + 1;
  const DeviceProperties& properties = device().properties();
  if (properties.kind == DeviceKind::Software) GTEST_SKIP() << "it would take minutes on this device";
  if (properties.max_binding_bytes < kUnits || !properties.has_int64) GTEST_SKIP() << "no binding is that large";
  if (properties.memory_bytes < 2 * kUnits) GTEST_SKIP() << "the device is not known to have the memory";
  expect_one_visit_each(Grid::cover(kUnits), kUnits);
}

TEST(Grids, ACubeMayHaveTheMostUnitsAndNoMore) {
  const int most = device().properties().max_units;
  EXPECT_TRUE(throws(ErrorKind::LimitExceeded, {std::to_string(most + 1), std::to_string(most)}, [&] {
    device().launch(kCount, {.cubes = 1, .units = most + 1}, device().zeros<std::uint8_t>(1));
  }));
  expect_one_visit_each({.cubes = 2, .units = most}, 2 * most);
}

TEST(WideIndex, HasSixtyFourBitsWhenTheLaunchAsks) {
  if (!has(DType::U64)) GTEST_SKIP() << "the device has no 64-bit integers";
  const Grid grid{{3, 2}, {5, 4}};
  probe(grid, {.launch = {.wide_index = true}, .scratch = upload(DType::I32, ramp(200, 1))}, [&](Probe& p) {
    expect_topology(p, grid.cubes, grid.units);
    const Index far = absolute_pos() + (std::uint64_t{1} << 32U);
    p.expect(far, [](int unit) { return 0x1p32L + unit; });
    p.expect(-cast<Offset>(far), [](int unit) { return -0x1p32L - unit; });
    p.expect(p.scratch()[far], 0);
    p.expect(p.scratch().slice(absolute_pos(), far)[1], [](int unit) { return unit + 2; });
    Index turns;
    for ([[maybe_unused]] const Index at : range(0, 2 * far, far)) ++turns;
    p.expect(turns, 2);
  });
}

TEST(WideIndex, ComesByItselfWithALargeArgument) {
  if (!has(DType::U64)) GTEST_SKIP() << "the device has no 64-bit integers";
  const Kernel kernel{"twice_an_index", [](Out<std::uint64_t> y, Index x) { y[0] = cast<std::uint64_t>(4 * x); }};
  const auto y = device().zeros<std::uint64_t>(1);
  device().launch(kernel, kOneUnit, y, (1U << 31U) - 1);
  EXPECT_TRUE(holds(y, {0x1p32L - 4}));
  device().launch(kernel, kOneUnit, y, 1U << 31U);
  EXPECT_TRUE(holds(y, {0x1p33L}));
}

TEST(Unchecked, KeepsTheKernelsOwnGuardsAndTheRaggedEndOfVectors) {
  const Kernel kernel{"unchecked", [](In<Vector<float>> x, Out<Vector<float>> y) {
                        return_if(absolute_pos() >= y.size());
                        y[absolute_pos()] = 2 * x[absolute_pos()];
                      }};
  const auto y = device().zeros<float>(400);
  device().launch({.unchecked = true}, kernel, {.cubes = 2, .units = 50}, upload(DType::F32, ramp(301)).vectorized(4),
                  y.slice(0, 301).vectorized(4));
  EXPECT_TRUE(holds(y, generate(400, [](int at) { return at < 301 ? 2 * at : 0; })));
}

}  // namespace
}  // namespace cubelet::test
