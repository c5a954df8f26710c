// Indices in tensors, sorts, pooling and resizing.
#include <gtest/gtest.h>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "tensor/support/tensors.hpp"

namespace cubelet::test {
namespace {

Tensor integers(const Shape& shape, std::vector<long double> numbers) {
  return tensor_of(shape, DType::I32, std::move(numbers));
}

TEST(Take, PutsTheAxesOfTheIndicesInThePlaceOfOne) {
  const Tensor x = counting({3, 2});
  const Tensor embedded = take(x, integers({2, 1}, {1, -1}) + 1) * 10;
  EXPECT_EQ(count_steps(embedded), 1);
  EXPECT_TRUE(holds(embedded, {2, 1, 2}, {40, 50, 0, 10}));
  EXPECT_TRUE(holds(take(x, integers({}, {-1}), 1), {3}, {1, 3, 5}));
  EXPECT_TRUE(holds(take(x, integers({0}, {}), 1), {3, 0}, {}));
  EXPECT_TRUE(holds(take_along_axis(x, integers({3, 1}, {1, 0, 1})), {3, 1}, {1, 2, 5}));
}

TEST(Scatter, GivesACopyOrChangesAView) {
  const Tensor x = counting({3, 2});
  const Tensor rows = integers({3, 1}, {2, 0, 2});
  EXPECT_TRUE(holds(scatter_add(x, rows, counting({3, 2}, DType::I32), 0), {3, 2}, {2, 4, 2, 3, 8, 11}));
  EXPECT_TRUE(holds(scatter(x, rows, -1, 0), {3, 2}, {-1, -1, 2, 3, -1, -1}));
  const Tensor before = x + 0;
  scatter_into(x[{Slice{1, 3}, 1}], integers({2}, {0, 1}), x[{kAll, 1}], 0);
  scatter_add_into(10, rows, x, 0);
  EXPECT_TRUE(holds(x, {3, 2}, {10, 13, 2, 5, 24, 25}));
  EXPECT_TRUE(holds(before, {3, 2}, {0, 1, 2, 3, 4, 5}));
}

TEST(DynamicSlice, ClampsItsStartsInAnyView) {
  const Tensor x = counting({4, 3});
  EXPECT_TRUE(holds(dynamic_slice(x, integers({2}, {1, 9}), {2, 2}), {2, 2}, {4, 5, 7, 8}));
  EXPECT_TRUE(holds(dynamic_slice(matrix_transpose(flip(x + 1, 0)), integers({2}, {-3, 1}), {1, 2}), {1, 2}, {7, 4}));
  EXPECT_TRUE(holds(dynamic_slice(x, tensor_of({2}, DType::U32, {4e9, 0}), {1, 3}), {1, 3}, {9, 10, 11}));
  EXPECT_TRUE(holds(dynamic_update_slice(x, -counting({2, 2}), integers({2}, {5, 0})), {4, 3},
                    {0, 1, 2, 3, 4, 5, 0, -1, 8, -2, -3, 11}));
}

TEST(Sort, FusesWhatComesBeforeAndAfter) {
  const Tensor x = tensor_of({2, 3}, DType::F32, {2, 0, 1, 5, 5, 3});
  const Tensor sorted = sort(-x) + 1;
  EXPECT_EQ(count_steps(sorted), 1);
  EXPECT_TRUE(holds(sorted, {2, 3}, {-1, 0, 1, -4, -4, -2}));
  EXPECT_TRUE(holds(argsort(x, {.order = SortOrder::Descending}), {2, 3}, {0, 2, 1, 0, 1, 2}));
  const auto [values, indices] = top_k(x, 1);
  EXPECT_TRUE(holds(values, {2, 1}, {2, 5}));
  EXPECT_TRUE(holds(indices, {2, 1}, {0, 0}));
}

TEST(Pool, KeepsTheOrderOfAxesInMemory) {
  const Tensor channels_last = matrix_transpose(counting({4, 2}));
  const Tensor largest = max_pool(channels_last, {.size = {2}});
  EXPECT_TRUE(largest.is_contiguous(Order::ColumnMajor));
  EXPECT_TRUE(holds(largest, {2, 2}, {2, 6, 3, 7}));
  EXPECT_TRUE(holds(average_pool(counting({4}, DType::I32), {.size = {2}}), {2}, {0.5, 2.5}));
  EXPECT_TRUE(holds(adaptive_max_pool(counting({3, 2}), {1}, {0}), {1, 2}, {4, 5}));
  EXPECT_TRUE(holds(adaptive_average_pool(counting({2, 2}), {1, 1}), {1, 1}, {1.5}));
}

TEST(Resize, RoundsIntegersWhateverFollows) {
  EXPECT_TRUE(holds(resize(counting({2}), {4}), {4}, {0, 0.25, 0.75, 1}));
  EXPECT_TRUE(holds(resize(counting({2}, DType::U8), {4}) + 1, {4}, {1, 1, 2, 2}));
}

TEST(Indexing, NamesWhatIsWrong) {
  constexpr ErrorKind kWrong = ErrorKind::InvalidArgument;
  const Tensor x = counting({3, 2});
  EXPECT_TRUE(throws(kWrong, {"take", "f32", "integer"}, [&] { take(x, x); }));
  EXPECT_TRUE(throws(kWrong, {"scatter", "[3, 2]", "[1]"}, [&] { scatter(x, integers({1}, {0}), 1, 0); }));
  EXPECT_TRUE(
      throws(kWrong, {"scatter_add", "[3, 2]", "[1, 2]"}, [&] { scatter_add(x, integers({1, 1}, {0}), x, 0); }));
  EXPECT_TRUE(
      throws(kWrong, {"dynamic_slice", "[1, 3]", "[3, 2]"}, [&] { dynamic_slice(x, integers({2}, {0, 0}), {1, 3}); }));
  const Tensor none = x[Slice{0, 0}];
  EXPECT_TRUE(throws(kWrong, {"take", "no elements"}, [&] { take(none, integers({1}, {0})); }));
  EXPECT_TRUE(throws(kWrong, {"scatter", "no elements"}, [&] { scatter(none, integers({1, 1}, {0}), 1, 0); }));
  EXPECT_TRUE(throws(kWrong, {"top_k", "[3, 2]", "3 elements"}, [&] { top_k(x, 3); }));
  EXPECT_TRUE(throws(kWrong, {"resize", "[1, 1, 1]"}, [&] { resize(x, {1, 1, 1}); }));
  EXPECT_TRUE(throws(ErrorKind::KernelFault, {"7"}, [&] { synchronize(take(x, integers({1}, {7}))); }));
}

}  // namespace
}  // namespace cubelet::test
