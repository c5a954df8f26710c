// Pooling and resizing on the host, one axis after another.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/support/cases.hpp"

namespace cubelet::test {

using Line = std::vector<long double>;

/// Replaces each line along `axis` by `extent` numbers, of which number `i` is `function(line, i)`.
inline Table resampled(const Table& x, int axis, std::int64_t extent,
                       const std::function<long double(const Line&, std::int64_t)>& function) {
  Shape shape = x.shape;
  shape[axis] = extent;
  Table y(shape, x.dtype);
  std::int64_t stride = 1;
  for (std::size_t later = axis + 1; later < shape.size(); ++later) stride *= shape[later];
  Line line(x.shape[axis]);
  for (std::int64_t number = 0; number < y.size() / extent; ++number) {
    const std::int64_t outer = number / stride;
    const std::int64_t inner = number % stride;
    for (std::int64_t i = 0; i < x.shape[axis]; ++i) line[i] = x.real[(outer * x.shape[axis] + i) * stride + inner];
    for (std::int64_t i = 0; i < extent; ++i) y.real[(outer * extent + i) * stride + inner] = function(line, i);
  }
  return y;
}

/// Whether `actual` is `exact` but for an `error` in the arithmetic, and then the rounding to its type.
inline testing::AssertionResult is_rounded(const Table& actual, Table exact, double error) {
  if (!is_integer(actual.dtype)) {
    return matches(actual, exact, epsilon_of(actual.dtype), error + (actual.dtype == DType::F16 ? 0x1p-24 : 0));
  }
  const long double count = std::ldexp(1.0L, static_cast<int>(8 * size_of(actual.dtype)));
  const long double least = is_signed_integer(actual.dtype) ? -count / 2 : 0;
  for (std::int64_t place = 0; place < std::min(actual.size(), exact.size()); ++place) {
    const long double wanted = std::clamp(exact.real[place], least, least + count - 1);
    exact.real[place] = std::abs(actual.real[place] - wanted) <= 0.5 + error ? actual.real[place] : std::rint(wanted);
  }
  return matches(actual, exact);
}

/// Random elements are at most this far from 0. It lets cubic interpolation leave the range of a u8.
inline constexpr double kBrightest = 255;

/// From 1 to 3 of the axes of a random image, whose elements are of one of `dtypes`.
struct Image {
  Image(Case& random, const std::vector<DType>& dtypes)
      : axes(random.permutation(static_cast<int>(random.between(1, 5)))),
        table(random_table(random, static_cast<int>(axes.size()), dtypes)),
        packed(random.one_in(2)),
        array(packed ? upload(table) : random.place(table)) {
    axes.resize(random.between(1, std::min<std::int64_t>(std::ssize(axes), 3)));
  }

  static Table random_table(Case& random, int rank, const std::vector<DType>& dtypes) {
    const Shape shape = random.shape(rank, 1500);
    return random.table(shape, random.dtype(dtypes), -kBrightest, kBrightest);
  }

  [[nodiscard]] Array output(Case& random, const Shape& shape) const {
    return packed ? upload(Table(shape, table.dtype)) : random.blank(shape, table.dtype);
  }
  /// What one step of arithmetic on its elements may be off by.
  [[nodiscard]] double step_error() const {
    return kBrightest * epsilon_of(table.dtype == DType::F64 ? DType::F64 : DType::F32);
  }

  std::vector<int> axes;
  Table table;
  bool packed;
  Array array;
};

inline bool is_check() { return device().properties().backend == "check"; }

/// A packed array of an f32 table on another device than the tests'.
inline Array upload_to(const Device& other, const Table& table) {
  return {other.upload(std::vector<float>(table.real.begin(), table.real.end())), table.shape};
}

}  // namespace cubelet::test
