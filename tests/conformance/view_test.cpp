// Strided tensor parameters, and views through layouts.
#include "conformance/probe.hpp"

namespace cubelet::test {
namespace {

using Shape = std::vector<std::int64_t>;

const Kernel kCopy{"copy_strided",
                   [](Strided<In<Any>> x, Strided<Out<Any>> y) { y[absolute_pos()] = x[absolute_pos()]; }};

/// The view's elements in row-major order, by way of a kernel.
Buffer<Any> gather(const StridedBuffer<Any>& x) {
  Buffer<Any> packed = device().zeros(x.buffer().dtype(), x.size());
  device().launch(kCopy, Grid::cover(x.size() + 1), x, StridedBuffer(packed, {x.size()}));
  return packed;
}

TEST(StridedParameter, TakesAnyStridesAndCompilesOnceForARank) {
  const auto x = upload(DType::F32, ramp(12)).as<float>();
  EXPECT_TRUE(holds(gather(StridedBuffer(x, {2, 3})), {0, 1, 2, 3, 4, 5}));
  const auto compilations = device().stats().compilations;
  EXPECT_TRUE(holds(gather(StridedBuffer(x, {3, 2}, {1, 4})), {0, 4, 1, 5, 2, 6}));
  EXPECT_TRUE(holds(gather(StridedBuffer(x, {2, 2}, {-4, -1}, 11)), {11, 10, 7, 6}));
  EXPECT_TRUE(holds(gather(StridedBuffer(x, {2, 3}, {0, 2}, 1)), {1, 3, 5, 1, 3, 5}));
  EXPECT_TRUE(holds(gather(StridedBuffer(x, {5, 0}, {100, 1})), {}));
  EXPECT_EQ(device().stats().compilations, compilations);
}

TEST(StridedParameter, PermutesToTheLastElement) {
  const auto x = upload(DType::I16, ramp(27 * 31 * 31));
  EXPECT_TRUE(holds(gather(StridedBuffer(x, {31, 27, 31}, {1, 961, 31})),
                    generate(x.size(), [](int at) { return at / 837 + at % 837 * 31; })));
}

TEST(StridedParameter, HasARankFromZeroTo32) {
  const auto x = upload(DType::I32, ramp(16));
  EXPECT_TRUE(holds(gather(StridedBuffer(x, {}, {}, 7)), {7}));
  Shape shape(kMaxRank, 1), strides(kMaxRank, 1000);
  for (const int bit : {0, 1, 2}) {
    shape[15 * bit + 1] = 2;
    strides[15 * bit + 1] = 1 << bit;
  }
  EXPECT_TRUE(holds(gather(StridedBuffer(x, shape, strides)), {0, 4, 2, 6, 1, 5, 3, 7}));
}

TEST(StridedParameter, ChecksEachCoordinateAgainstItsExtent) {
  const Kernel kernel{"by_coordinates", [](Strided<Out<int>> y, Out<int> seen) {
                        const I32 row = cast<int>(unit_pos_y()) - 1, column = cast<int>(unit_pos_x()) - 1;
                        seen[unit_pos()] = y(row, column);
                        y(row, column) += 100 * cast<int>(y.shape(1)) + 1000 * cast<int>(y.stride(0));
                        if (target().has_int64) y(std::int64_t{1} << 32, cast<std::int8_t>(column)) = -1;
                      }};
  const auto y = upload(DType::I32, ramp(16));
  const auto seen = device().empty<int>(16);
  device().launch(kernel, {.cubes = 1, .units = {4, 4}}, StridedBuffer(y, {2, 2}, {4, 1}, 5), seen);
  EXPECT_TRUE(holds(seen, {0, 0, 0, 0, 0, 5, 6, 0, 0, 9, 10, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(y, {0, 1, 2, 3, 4, 4205, 4206, 7, 8, 4209, 4210, 11, 12, 13, 14, 15}));
}

TEST(StridedParameter, TwoViewsOfOneBufferMayInterleave) {
  const auto x = upload(DType::U8, ramp(6));
  device().launch(kCopy, Grid::cover(3), StridedBuffer(x, {3}, {2}), StridedBuffer(x, {3}, {-2}, 5));
  EXPECT_TRUE(holds(x, {0, 4, 2, 2, 4, 0}));
}

TEST(StridedParameter, ItsLogicalSizeWidensIndex) {
  if (!has(DType::U64)) GTEST_SKIP() << "the device has no 64-bit integers";
  const Kernel last{"last_element", [](Strided<In<int>> x, Out<std::uint64_t> y) {
                      y[0] = cast<std::uint64_t>(x.size());
                      y[1] = cast<std::uint64_t>(x[x.size() - 1]);
                    }};
  const auto y = device().zeros<std::uint64_t>(2);
  device().launch(last, kOneUnit, StridedBuffer(upload(DType::I32, {4, 5, 6}), {1 << 20, 1 << 20, 3}, {0, 0, -1}, 2),
                  y);
  EXPECT_TRUE(holds(y, {3 * 0x1p40L, 4}));
}

TEST(StridedParameter, HasVectorsAlongAContiguousLastAxis) {
  const Kernel sums{"vector_sums",
                    [](Strided<In<Vector<Any>>> x, Out<Any> y) { y[unit_pos()] = lane_sum(x[unit_pos()]); }};
  const StridedBuffer x(upload(DType::F32, ramp(27)), {2, 8}, {-12, 1}, 16);
  ASSERT_EQ(x.widest_vector(), 4);
  const auto y = device().empty<float>(5);
  device().launch(sums, {.cubes = 1, .units = 5}, x.vectorized(4), y);
  EXPECT_TRUE(holds(y, {70, 86, 22, 38, 0}));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"[2, 8]", "width 8"}, [&] { std::ignore = x.vectorized(8); }));
  EXPECT_EQ(StridedBuffer(x.buffer(), {2, 8}, {1, 2}).widest_vector(), 0);
}

TEST(StridedParameter, IsCheckedAgainstItsBuffer) {
  const auto x = device().empty<float>(12);
  const auto refuses = [&](ErrorKind kind, const char* text, const Shape& shape, const Shape& strides, int offset = 0) {
    return throws(kind, {text}, [&] { std::ignore = StridedBuffer(x, shape, strides, offset); });
  };
  EXPECT_TRUE(refuses(ErrorKind::InvalidArgument, "element 12 of a buffer of 12", {3, 4}, {4, 1}, 1));
  EXPECT_TRUE(refuses(ErrorKind::InvalidArgument, "element -1 of", {3}, {-1}, 1));
  EXPECT_TRUE(refuses(ErrorKind::InvalidArgument, "element 18446744073709551616", {5}, {std::int64_t{1} << 62}));
  EXPECT_TRUE(refuses(ErrorKind::InvalidArgument, "needs 2 strides", {3, 4}, {1}));
  EXPECT_TRUE(refuses(ErrorKind::InvalidArgument, "negative extent", {-3}, {1}));
  EXPECT_TRUE(refuses(ErrorKind::LimitExceeded, "at most 32 axes", Shape(33, 1), Shape(33, 1)));
  EXPECT_TRUE(refuses(ErrorKind::LimitExceeded, "2^62", Shape(4, 1 << 16), Shape(4, 0)));
}

TEST(Layouts, PutElementsWhereTheySay) {
  probe({.cubes = 1, .units = {6, 5}}, {.scratch = upload(DType::I32, ramp(64, 1))}, [](Probe& p) {
    const auto expect = [&](const Layout& layout, int (*position)(int, int), Location where = Location::here()) {
      const View view(p.scratch(), layout);
      const auto element = [=](int unit) { return position(unit / 6, unit % 6) + 1; };
      p.expect(view(unit_pos_y(), unit_pos_x()), element, {"by coordinates"}, where);
      p.expect(view[unit_pos()], element, {"flat"}, where);
      p.expect(p.scratch()[layout.position(layout.coordinates(unit_pos()))], element, {"by position"}, where);
      p.expect(view(0, 6) + view(-1, 0) + view[30], 0, {"outside"}, where);
    };
    const Index columns = p.load<std::uint32_t>(6);
    const Layout square = Layout::row_major({8, 8});
    expect(Layout::row_major({5, columns}), [](int y, int x) { return 6 * y + x; });
    expect(Layout::strided({5, 6}, {-1, 7}, 4), [](int y, int x) { return 4 - y + 7 * x; });
    expect(Layout::row_major({6, 5}).permuted({1, 0}), [](int y, int x) { return 5 * x + y; });
    expect(Layout::tiled({5, columns}, {2, 4}),
           [](int y, int x) { return y / 2 * 16 + x / 4 * 8 + y % 2 * 4 + x % 4; });
    expect(square.swizzled({.bits = 3, .from = 3, .to = 0}).window({0, 0}, {5, 6}),
           [](int y, int x) { return 8 * y + (x ^ y); });
    expect(square.window({~Index(), 4}, {5, 6}), [](int y, int x) { return y > 0 && x < 4 ? 8 * y + x - 4 : -1; });
    expect(Layout({5, 6}, [](const Coordinates& at) { return at[0] * at[1]; }), [](int y, int x) { return y * x; });
    expect(Layout::row_major({2, 3, 4}).permuted({2, 0, 1}).remapped(
               {5, 6}, [](const Coordinates& at) { return Coordinates{at[0], at[1] / 3, at[1] % 3}; }),
           [](int y, int x) { return y < 4 ? 4 * x + y : -1; });
  });
}

TEST(Views, TransposeThroughASwizzledTile) {
  const Kernel transpose{"transpose_views", [](Strided<In<float>> x, Strided<Out<float>> y) {
                           const Index top = 8 * cube_pos_y(), left = 8 * cube_pos_x();
                           const View tile(Shared<float>(64), Layout::row_major({8, 8}).swizzled({3, 3, 0}));
                           tile[unit_pos()] = View(x.memory(), x.layout().window({top, left}, {8, 8}))[unit_pos()];
                           sync_cube();
                           const View<In<float>> read_only = tile;
                           y(left + unit_pos_y(), top + unit_pos_x()) = read_only(unit_pos_x(), unit_pos_y());
                         }};
  const auto y = device().zeros<float>(11 * 19);
  device().launch(transpose, Grid::cover({19, 11}, {8, 8}), StridedBuffer(upload(DType::F32, ramp(y.size())), {11, 19}),
                  StridedBuffer(y, {19, 11}));
  EXPECT_TRUE(holds(y, generate(y.size(), [](int at) { return at % 11 * 19 + at / 11; })));
}

template <template <class> class V>
struct Pair {
  V<int> first, second;
};

TEST(Views, ReachStructsInALocal) {
  probe({.cubes = 1, .units = 3}, [](Probe& p) {
    const View pairs(Local<Pair<Host>>(4), Layout::row_major({2, 2}));
    pairs(0, unit_pos()).second = 7;
    p.expect(pairs[1].second + pairs(1, 0).second, [](int unit) { return unit == 1 ? 7 : 0; });
  });
}

TEST(Views, MistakesAreNamedWithTheirLine) {
  const auto refuses = [](const char* text, const std::function<void(const Layout&)>& body,
                          Location where = Location::here()) {
    const Kernel kernel{"wrong_view", [&] { body(Layout::row_major({2, 2})); }};
    return throws(ErrorKind::InvalidKernel, {line(0, where), text}, [&] { device().launch(kernel, kOneUnit); });
  };
  using L = const Layout&;
  EXPECT_TRUE(refuses("as many coordinates", [](L layout) { View(Local<int>(4), layout)(1) = 0; }));
  EXPECT_TRUE(refuses("no axis 2", [](L layout) { std::ignore = layout.shape(2); }));
  EXPECT_TRUE(refuses("[1, 1] does not name each", [](L layout) { std::ignore = layout.permuted({1, 1}); }));
  EXPECT_TRUE(refuses("separate runs", [](L layout) { std::ignore = layout.swizzled({2, 1, 0}); }));
  EXPECT_TRUE(refuses("extent below 1", [](L) { Layout::tiled({4}, {0}); }));
}

}  // namespace
}  // namespace cubelet::test
