// Fragments and register tiles, on matrix units or emulated.
#include <gtest/gtest.h>

#include <cubelet/matrix.hpp>

#include "matrix/matrices.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

using enum FragmentUse;

/// A row-major matrix, in a tile of the given order.
SharedTile<Any> staged(const In<float>& source, int rows, int columns, DType dtype, Order order) {
  const SharedTile<Any> tile(rows, columns, {.dtype = dtype, .order = order});
  for (const U32 place : range(unit_pos(), rows * columns, cube_dim())) {
    tile(place / columns, place % columns) = cast(source[place], dtype);
  }
  sync_cube();
  return tile;
}

struct Types {
  DType input;
  DType accumulator;
  Order a;
  Order b;
};

class FragmentProduct : public testing::TestWithParam<Types> {};

TEST_P(FragmentProduct, IsExactOnSmallIntegers) {
  const Types types = GetParam();
  if (types.input == DType::F64 && !device().properties().has_f64) GTEST_SKIP() << "the device has no f64";
  const int k = size_of(types.input) == 1 ? 32 : 16;
  const Kernel multiply("multiply", [&](In<float> a, In<float> b, Out<float> c) {
    const Fragment<Any> left(A, 16, k, types.input);
    const Fragment<Any> right(B, k, 16, types.input);
    const Fragment<Any> sums(Accumulator, 16, 16, types.accumulator);
    left.load(staged(a, 16, k, types.input, types.a));
    right.load(staged(b, k, 16, types.input, types.b));
    for ([[maybe_unused]] const I32 turn : range(2)) multiply_add(sums, left, right, Precision::Tf32);
    sums.apply([](const Value<Any>& sum) { return sum / 2; });
    sums.store(c, 0, 16);
  });
  const int least = is_unsigned_integer(types.input) ? 0 : -4;
  const HostMatrix a = HostMatrix::random(16, k, 1, least);
  const HostMatrix b = HostMatrix::random(k, 16, 2, least);
  const Buffer<float> c = device().empty<float>(256);
  device().launch(multiply, one_plane(), device().upload(a.values), device().upload(b.values), c);
  EXPECT_EQ(c.download(), (a * b).values);
}

constexpr Order kByRows = Order::RowMajor;
constexpr Order kByColumns = Order::ColumnMajor;
INSTANTIATE_TEST_SUITE_P(Every, FragmentProduct,
                         testing::Values(Types{DType::F16, DType::F32, kByRows, kByColumns},
                                         Types{DType::BF16, DType::F32, kByColumns, kByRows},
                                         Types{DType::F16, DType::F16, kByRows, kByRows},
                                         Types{DType::F32, DType::F32, kByRows, kByRows},
                                         Types{DType::F64, DType::F64, kByColumns, kByColumns},
                                         Types{DType::I8, DType::I32, kByRows, kByColumns},
                                         Types{DType::U8, DType::I32, kByColumns, kByRows},
                                         Types{DType::E4M3, DType::F32, kByRows, kByColumns}));

TEST(Fragment, F32KeepsAllItsBitsUnlessTf32IsAskedFor) {
  const Kernel multiply("full", [](Out<float> c, F32 fine) {
    const Fragment<float> a(A, 16, 16);
    const Fragment<float> b(B, 16, 16);
    const Fragment<float> sums(Accumulator, 16, 16);
    a.fill(fine);
    b.fill(1);
    multiply_add(sums, a, b);
    sums.store(c, 0, 16, Order::ColumnMajor);
  });
  constexpr float kFine = 1 + 0x1p-16F;
  const Buffer<float> c = device().empty<float>(256);
  device().launch(multiply, one_plane(), c, kFine);
  EXPECT_EQ(c.download(), std::vector<float>(256, 16 * kFine));
}

TEST(Fragment, ConvertsBetweenUsesAndTypes) {
  const Kernel convert("convert", [](In<float> x, Out<float> y, FragmentUse use, DType dtype) {
    const Fragment<float> first(Accumulator, 16, 32);
    first.load(x, 0, 32);
    const Fragment<float> twice = first.converted<float>(Accumulator);
    twice.apply(first, [](const F32& a, const F32& b) { return a + b; });
    const SharedTile<Float16> tile(16, 32);
    twice.converted<Any>(use, dtype).store(tile);
    sync_cube();
    for (const U32 place : range(unit_pos(), 512, cube_dim())) y[place] = cast<float>(tile(place / 32, place % 32)) / 2;
  });
  const HostMatrix x = HostMatrix::random(16, 32, 3, -60);
  for (const auto& [use, dtype] :
       {std::pair(A, DType::F16), {B, DType::F16}, {A, DType::I8}, {Accumulator, DType::F32}}) {
    const Buffer<float> y = device().empty<float>(512);
    device().launch(convert, one_plane(), device().upload(x.values), y, use, dtype);
    EXPECT_EQ(y.download(), x.values) << name_of(dtype);
  }
}

TEST(Fragment, MixesWithRegisterTilesInEachPlane) {
  const Kernel multiply("mixed", [](In<float> a, In<float> b, Out<float> c) {
    const RegisterTile<Float16> left(A, 16, 16);
    const Fragment<Float16> right(B, 16, 16);
    const Fragment<float> opaque(Accumulator, 16, 16);
    const RegisterTile<float> known(Accumulator, 16, 16);
    left.load(a, plane_pos() * 256, 16);
    right.load(b, 0, 16);
    multiply_add(opaque, left, right);
    multiply_add(known, left, right);
    opaque.apply(known, [](const F32& x, const F32& y) { return (x + 3 * y) / 4; });
    opaque.store(c, plane_pos() * 256, 16);
  });
  const HostMatrix a = HostMatrix::random(32, 16, 5);
  const HostMatrix b = HostMatrix::random(16, 16, 6);
  const Buffer<float> c = device().empty<float>(512);
  if (device().properties().min_plane_dim != device().properties().max_plane_dim) {
    GTEST_SKIP() << "the width of a plane is not fixed";
  }
  const Grid two_planes{.cubes = 1, .units = 2 * device().properties().min_plane_dim};
  device().launch(multiply, two_planes, device().upload(a.values), device().upload(b.values), c);
  EXPECT_EQ(c.download(), (a * b).values);
}

TEST(Fragment, StaysWithinABufferAndSeesWhatTheCubeStored) {
  const Kernel pass_on("pass_on", [](In<float> x, Out<float> between, Out<float> y) {
    const Fragment<float> matrix(Accumulator, 16, 16);
    matrix.load(x, 1, 16);
    matrix.store(between, 0, 16);
    sync_cube();
    matrix.load(between, 0, 16, Order::ColumnMajor);
    matrix.store(y, 0, 16);
  });
  const HostMatrix x = HostMatrix::random(1, 101, 7);
  HostMatrix padded(16, 16);
  std::copy(x.values.begin() + 1, x.values.end(), padded.values.begin());
  std::vector<float> expected = padded.transposed().values;
  std::fill(expected.begin() + 200, expected.end(), 9);
  const Buffer<float> y = device().upload(std::vector<float>(256, 9));
  device().launch(pass_on, one_plane(), device().upload(x.values), device().empty<float>(256), y.slice(0, 200));
  EXPECT_EQ(y.download(), expected);
}

TEST(RegisterTile, MasksAndReducesRowsByItsLayout) {
  const Kernel lower_sums("lower_sums", [](In<float> x, Out<float> sums) {
    const RegisterTile<float> whole(Accumulator, 32, 64, kUninitialized);
    whole.load(x, 0, 64);
    const RegisterTile<float> tile = whole.block(0, 1, 32, 32);
    for (int element = 0; element < tile.size(); ++element) {
      const Bool below =
          tile.first_column() + tile.column_offset(element) <= tile.first_row() + tile.row_offset(element);
      tile.set(element, select(below, tile.get(element), 0));
    }
    const std::vector<F32> rows = tile.reduce_rows([](const F32& a, const F32& b) { return a + b; });
    EXPECT_EQ(std::ssize(rows), tile.row_slots());
    for (int element = 0; element < tile.size(); ++element) {
      sums[tile.first_row() + tile.row_offset(element)] = rows[tile.row_slot(element)];
    }
  });
  const HostMatrix x = HostMatrix::random(32, 64, 4);
  std::vector<float> expected(32);
  for (int row = 0; row < 32; ++row) {
    for (int column = 0; column <= row; ++column) expected[row] += x(row, 32 + column);
  }
  const Buffer<float> sums = device().empty<float>(32);
  device().launch(lower_sums, one_plane(), device().upload(x.values), sums);
  EXPECT_EQ(sums.download(), expected);
}

TEST(Fragment, MistakesAreNamed) {
  const auto traces = [](auto body) { return [=] { device().launch(Kernel("mistake", body), one_plane()); }; };
  EXPECT_TRUE(throws(
      ErrorKind::InvalidKernel, {"fragment_test.cpp", "an A of 16 x 32 f16", "a B of 16 x 16 f16"}, traces([] {
        multiply_add(Fragment<float>(Accumulator, 16, 16), Fragment<Float16>(A, 16, 32), Fragment<Float16>(B, 16, 16));
      })));
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {"16 x 16", "tile 32 x 16", "block()"},
                     traces([] { Fragment<Float16>(A, 16, 16).load(SharedTile<Float16>(32, 16)); })));
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {"no number 1000"},
                     traces([] { (void)RegisterTile<float>(A, 16, 16).get(1000); })));
  EXPECT_TRUE(throws(ErrorKind::InvalidKernel, {"not c64"}, traces([] { Fragment<Any>(A, 16, 16, DType::C64); })));
}

}  // namespace
}  // namespace cubelet::test
