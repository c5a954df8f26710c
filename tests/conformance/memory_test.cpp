// Reads and writes of buffers, slices, Shared and Local, in bounds and out of them.
#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

using Memory = OnType;

/// Neighbouring units write neighbouring elements, which for narrow types share a word.
TEST_P(Memory, EveryKindHoldsTheTypesEdgeValues) {
  static constexpr int kCount = 45;
  const Kernel kernel{"through_every_memory", [](In<Any> x, Out<Any> y, Out<Any> scattered) {
                        const U32 unit = unit_pos();
                        const Shared<Any> shared(kCount);
                        const Local<Any> local(3);
                        shared[unit] = x[unit];
                        sync_cube();
                        local[unit % 3] = shared[kCount - 1 - unit];
                        y[unit] = local[cast<int>(unit + 3) % 3];
                        if_(unit < kCount, [&] { scattered[unit * 7 % kCount] = x[unit * 7 % kCount]; });
                      }};
  const Reals edges = edge_values(dtype);
  const Reals values = generate(kCount + 4, [&](int at) { return edges[at % edges.size()]; });
  const auto y = upload(dtype, Reals(kCount + 4, 1));
  const auto scattered = device().zeros(dtype, kCount);
  device().launch(kernel, {.cubes = 1, .units = 50}, upload(dtype, values).slice(1, kCount), y.slice(3, kCount),
                  scattered);
  EXPECT_TRUE(
      holds(y, generate(kCount + 4, [&](int at) { return at < 3 || at >= kCount + 3 ? 1 : values[kCount + 3 - at]; })));
  EXPECT_TRUE(holds(scattered, Reals(values.begin() + 1, values.begin() + 1 + kCount)));
}

CUBELET_TEST_TYPES(Memory, real_types());

using IndexOfType = OnType;

TEST_P(IndexOfType, IsCheckedInItsOwnWidth) {
  constexpr int kSize = 300;
  Reals indices;
  for (const Real index : {0.0L, 5.0L, 200.0L, 299.0L, 300.0L, -1.0L, -100.0L, 65536.0L + 7, 0x1p30L + 8, 0x1p31L + 9,
                           0x1p32L + 10, 11 - 0x1p32L, 0x1p63L + 12, lowest(dtype) + 13, highest(dtype)}) {
    if (index >= lowest(dtype) && index <= highest(dtype)) indices.push_back(index);
  }
  const auto inside = [&](int unit) { return indices[unit] >= 0 && indices[unit] < kSize; };
  const auto buffer = upload(DType::I32, ramp(kSize + 2));
  probe({.cubes = 1, .units = indices.size()}, {.scratch = buffer.slice(1, kSize)}, [&](Probe& p) {
    const Value<Any> index = p.load(dtype, [&](int unit) { return indices[unit]; });
    p.expect(p.scratch()[index], [&](int unit) { return inside(unit) ? indices[unit] + 1 : 0; });
    p.scratch()[index] = -1;
  });
  Reals expected = ramp(kSize + 2);
  for (int unit = 0; unit < std::ssize(indices); ++unit) {
    if (inside(unit)) expected[static_cast<std::size_t>(indices[unit]) + 1] = -1;
  }
  EXPECT_TRUE(holds(buffer, expected));
}

CUBELET_TEST_TYPES(IndexOfType, integer_types());

TEST(OutOfBounds, AReadGivesZeroAndAWriteDoesNothing) {
  const auto buffer = upload(DType::I32, {1, 2, 3, 4, 5, 6});
  probe({.cubes = 1, .units = 2}, {.scratch = buffer.slice(1, 4)}, [](Probe& p) {
    const Shared<int> before(2), shared(2), after(2);
    const Local<int> local(2), neighbour(2);
    before[unit_pos()] = shared[unit_pos()] = after[unit_pos()] = 7;
    local[0] = local[1] = 7;
    sync_cube();
    for (const Form form : {Form::Varying, Form::Uniform, Form::Constant}) {
      p.form = form;
      for (const int beyond : {-1, 0}) {
        const auto index = [&](int size) { return p.operand<int>(beyond < 0 ? beyond : size); };
        p.scratch()[index(4)] = shared[index(2)] = local[index(2)] = 9;
        p.expect(p.scratch()[index(4)], 0);
        p.expect(shared[index(2)], 0);
        p.expect(local[index(2)], 0);
      }
    }
    sync_cube();
    p.expect(before[unit_pos()] + shared[unit_pos()] + after[unit_pos()], 21);
    p.expect(local[unit_pos()] + neighbour[unit_pos()], 7);
  });
  EXPECT_TRUE(holds(buffer, {1, 2, 3, 4, 5, 6}));
}

TEST(OutOfBounds, AStencilReadsZerosPastBothEnds) {
  const Kernel stencil{"stencil", [](In<int> x, Out<int> y) {
                         const Index i = absolute_pos();
                         y[i] = x[i - 1] + 2 * x[i] + 4 * x[i + 3];
                       }};
  for (const int size : {0, 1, 64, 1000}) {
    const auto x = upload(DType::I32, ramp(size + 8, 1)).slice(4, size);
    const auto y = device().zeros<int>(size + 1);
    device().launch(stencil, {.cubes = 17, .units = 64}, x, y);
    const auto element = [&](int at) { return at >= 0 && at < size ? at + 5 : 0; };
    EXPECT_TRUE(
        holds(y, generate(size + 1, [&](int i) { return element(i - 1) + 2 * element(i) + 4 * element(i + 3); })));
  }
}

TEST(OutOfBounds, AnIndexMayWrapAroundWithinAPlane) {
  const Kernel kernel{"wrapping_indices", [](In<int> x, Out<int> y, U32 start) {
                        y[unit_pos()] = x[start + unit_pos()];
                        y[32 + unit_pos()] = x[cast<std::uint8_t>(start + unit_pos())];
                      }};
  const auto y = device().empty<int>(64);
  device().launch(kernel, {.cubes = 1, .units = 32}, upload(DType::I32, ramp(300, 1)), y, -3U);
  EXPECT_TRUE(holds(y, generate(64, [](int at) { return at < 32 ? std::max(at - 2, 0) : (at - 35 + 256) % 256 + 1; })));
}

TEST(Slices, AreCutToWhatThereIsAndHaveTheirOwnBounds) {
  struct Cut {
    int begin, count, size;
  };
  const std::vector<Cut> cuts{{0, 10, 10}, {2, 3, 3},  {8, 5, 2},  {10, 1, 0},
                              {11, 1, 0},  {-1, 4, 0}, {3, -1, 0}, {4, INT32_MAX, 6}};
  probe({.cubes = 1, .units = cuts.size()}, {.scratch = upload(DType::I32, ramp(10, 1))}, [&](Probe& p) {
    const In<Any> part = p.scratch().slice(p.load<int>([&](int unit) { return cuts[unit].begin; }),
                                           p.load<int>([&](int unit) { return cuts[unit].count; }));
    const auto element = [&](int at) {
      return [&, at](int unit) { return at < cuts[unit].size ? cuts[unit].begin + at + 1 : 0; };
    };
    p.expect(part.size(), [&](int unit) { return cuts[unit].size; });
    p.expect(part[0], element(0));
    p.expect(part[3], element(3));
    p.expect(part[-1], 0);
    p.expect(part.slice(1, 100)[1], element(2));
    p.expect(part.slice(1, 1)[1], 0);
  });
}

TEST(Slices, OfSharedAndLocalNameTheSameElements) {
  probe({.cubes = 1, .units = 4}, [](Probe& p) {
    const auto fill = [](const Out<int>& row, const I32& first) {
      for (const I32 at : range(5)) row[at] = first + at;
    };
    const Shared<int> rows(12);
    const Local<int> own(6);
    fill(rows.slice(3 * unit_pos(), 3), 10 * cast<int>(unit_pos()));
    fill(own.slice(unit_pos(), 2), 1);
    sync_cube();
    p.expect(rows[3 * unit_pos() + 3], [](int unit) { return unit < 3 ? 10 * unit + 10 : 0; });
    p.expect(own[2], [](int unit) { return std::array{0, 2, 1, 0}[unit]; });
    p.expect(rows.size() + own.size(), 18);
  });
}

TEST(Locals, AreZeroEachTimeTheirDeclarationIsReached) {
  probe({.cubes = 2, .units = 19}, [](Probe& p) {
    const I32 at = p.load<int>(kUnit);
    I32 digits, of_long;
    for ([[maybe_unused]] const I32 turn : range(3)) {
      const Local<int> one(1);
      const Local<std::int16_t> many(101);
      one[0] += 1;
      many[at] += 1;
      digits = 10 * digits + one[0];
      of_long = 10 * of_long + cast<int>(many[at] + many[100]);
    }
    p.expect(digits, 111);
    p.expect(of_long, 111);
  });
}

TEST(Locals, BelongToOneUnitAndOutliveABarrier) {
  probe({.cubes = 2, .units = 70}, [](Probe& p) {
    const I32 x = p.load<int>(kUnit);
    const Local<int> table(9, kUninitialized);
    for (const I32 at : range(9)) table[(at + x) % 9] = at * x;
    sync_cube();
    if_(x % 2 == 0, [&] { table[4] = -1; });
    sync_cube();
    p.expect(table[4], [](int x) { return x % 2 == 0 ? -1 : (13 - x % 9) % 9 * x; });
  });
}

TEST(SharedMemory, AllOfItCanBeUsed) {
  const auto words = static_cast<int>(device().properties().max_shared_bytes / 4);
  probe({.cubes = 2, .units = 64}, [&](Probe& p) {
    const Shared<std::uint32_t> all(words);
    for (const U32 at : range(unit_pos(), words, 64)) all[at] = at + cast<std::uint32_t>(cube_pos());
    sync_cube();
    p.expect(all[words - 1 - unit_pos()], [&](int unit) { return words - 1 - unit % 64 + unit / 64; });
  });
}

TEST(SharedMemory, ArraysOfDifferentTypesAndLivesStayApart) {
  probe({.cubes = 3, .units = 33}, [](Probe& p) {
    const I32 x = p.load<int>(kUnit);
    const U32 unit = unit_pos(), mirror = 32 - unit;
    const Shared<std::uint8_t> bytes(33);
    bytes[unit] = cast<std::uint8_t>(x);
    I32 sum;
    for (const DType dtype : {DType::F32, DType::I16, DType::U32}) {
      const Shared<Any> passing(33, {dtype});
      passing[unit] = cast(x + sum, dtype);
      sync_cube();
      sum = cast<int>(passing[mirror]);
    }
    const auto mirrored = [](int x) { return x / 33 * 33 + 32 - x % 33; };
    p.expect(sum, [=](int x) { return 2 * mirrored(x) + x; });
    p.expect(bytes[mirror], mirrored);
  });
}

TEST(Stores, AreSeenByTheSameUnitsLaterLoads) {
  const auto buffer = device().zeros<int>(80);
  probe({.cubes = 1, .units = 40}, {.scratch = buffer}, [](Probe& p) {
    const Out<Any> y = p.scratch();
    const Index own = 2 * absolute_pos();
    const Index maybe_same = own + p.load<std::uint32_t>([](int unit) { return unit % 2; });
    y[own] = 1;
    y[maybe_same] = 2;
    p.expect(y[own], [](int unit) { return unit % 2 == 0 ? 2 : 1; });
    for ([[maybe_unused]] const I32 turn : range(3)) y[maybe_same] += y[own];
    p.expect(y[maybe_same], [](int unit) { return unit % 2 == 0 ? 16 : 5; });
  });
}

TEST(Stores, ToOneElementComeOnlyFromUnitsThatReachThem) {
  const Kernel kernel{"one_writer", [](Out<int> y, U32 writer) {
                        if_(absolute_pos() == writer, [&] { y[0] = cast<int>(absolute_pos()); });
                        if_(absolute_pos() > 1000, [&] { y[1] = 5; });
                      }};
  for (const int writer : {0, 21, 69}) {
    const auto y = upload(DType::I32, {-1, -1});
    device().launch(kernel, {.cubes = 2, .units = 35}, y, writer);
    EXPECT_TRUE(holds(y, {static_cast<Real>(writer), -1}));
  }
}

}  // namespace
}  // namespace cubelet::test
