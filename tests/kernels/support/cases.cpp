// Draws the parts of a case.
#include "kernels/support/cases.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace cubelet::test {
namespace {

// A number that every type holds, and that no type takes for zero.
constexpr long double kFiller = 7;

Array whole_of(const Array& array) { return array.buffer(); }

Table filler_for(const Array& array) {
  const auto size = static_cast<std::int64_t>(array.buffer().size());
  return {{size}, array.dtype(), std::vector<long double>(size, kFiller)};
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace

bool is_supported(DType dtype) {
  if (dtype == DType::F64 || dtype == DType::C128) return device().properties().has_f64;
  return (dtype != DType::I64 && dtype != DType::U64) || device().properties().has_int64;
}

// SplitMix64, which gives the same numbers with every standard library.
std::int64_t Case::between(std::int64_t low, std::int64_t high) {
  std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27U) * 0x94D049BB133111EB;
  return low + static_cast<std::int64_t>((bits ^ bits >> 31U) % static_cast<std::uint64_t>(high - low + 1));
}

DType Case::dtype(std::vector<DType> choices) {
  std::erase_if(choices, [](DType each) { return !is_supported(each); });
  return choices[between(0, std::ssize(choices) - 1)];
}

Shape Case::shape(int rank, std::int64_t size) {
  Shape shape(rank, 1);
  for (int left = rank; const int axis : permutation(rank)) {
    const double share = std::min(1.0, static_cast<double>(between(50, 150)) / 100 / left--);
    const auto most = std::max<std::int64_t>(std::llround(std::pow(size, share)), 1);
    const std::int64_t extent = between((most + 1) / 2, most);
    if (one_in(8)) continue;
    shape[axis] = one_in(2) ? static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most))) : extent;
    size = std::max<std::int64_t>(size / shape[axis], 1);
  }
  return shape;
}

std::vector<int> Case::permutation(int count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int last = count - 1; last > 0; --last) std::swap(order[last], order[between(0, last)]);
  return order;
}

Table Case::table(const Shape& shape, DType dtype, double low, double high) {
  constexpr std::int64_t kSteps = std::int64_t{1} << 60U;
  if (is_unsigned_integer(dtype)) low = std::max(low, 0.0);
  const auto draw = [&]() -> long double {
    if (dtype == DType::Bool) return between(0, 1);
    const long double fraction = static_cast<long double>(between(0, kSteps - 1)) / kSteps;
    const long double width = static_cast<long double>(high) - low;
    return rounded(is_integer(dtype) ? std::floor(low + fraction * (width + 1)) : low + fraction * width, dtype);
  };
  Table table(shape, dtype);
  std::ranges::generate(table.real, draw);
  if (is_complex(dtype)) std::ranges::generate(table.imaginary, draw);
  return table;
}

Array Case::blank(const Shape& shape, DType dtype) {
  const int rank = static_cast<int>(shape.size());
  std::vector<int> order = permutation(rank);
  if (one_in(2)) std::ranges::sort(order, std::greater());
  const bool plain = one_in(3);
  std::vector<std::int64_t> strides(rank);
  std::int64_t offset = plain ? 0 : between(0, 3);
  std::int64_t room = !plain && one_in(6) ? 2 : 1;
  const int padded = plain ? -1 : static_cast<int>(between(0, rank));
  for (const int axis : order) {
    const bool backwards = !plain && one_in(4) && shape[axis] > 0;
    strides[axis] = backwards ? -room : room;
    if (backwards) offset += (shape[axis] - 1) * room;
    room = room * std::max<std::int64_t>(shape[axis], 1) + (axis == padded ? between(1, 8) : 0);
  }
  constexpr std::int64_t kMargin = 8;
  const Array array(device().empty(dtype, room + kMargin), shape, strides, offset);
  const Array filler = upload(filler_for(array));
  device().copy(filler.buffer(), array.buffer());
  blanks_.push_back(array);
  return array;
}

Array Case::place(const Table& table) {
  Array array = blank(table.shape, table.dtype);
  blanks_.pop_back();
  write(table, array);
  return array;
}

void for_each_case(int count, const std::function<void(Case&)>& body) {
  const std::uint64_t first = setting("CUBELET_TEST_FIRST_SEED", 0);
  const std::uint64_t end = first + setting("CUBELET_TEST_SEEDS", count);
  for (std::uint64_t seed = first; seed < end && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Case random(seed);
    body(random);
    for (const Array& array : random.blanks_) {
      const Shape shape(array.shape().begin(), array.shape().end());
      write({shape, array.dtype(), std::vector<long double>(array.size(), kFiller)}, array);
      EXPECT_TRUE(matches(download(whole_of(array)), filler_for(array))) << "an output was written out of bounds";
    }
  }
}

}  // namespace cubelet::test
