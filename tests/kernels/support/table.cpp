// Converts between tables and the bytes of buffers, and compares tables.
#include "kernels/support/table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "support/devices.hpp"

namespace cubelet::test {
namespace {

std::int64_t size_of_shape(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

DType part_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::C64 ? DType::F32 : DType::F64;
}

std::uint64_t encode(long double number, DType dtype) {
  if (dtype == DType::F32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (is_float(dtype)) return detail::encode_float(static_cast<double>(number), dtype);
  if (dtype == DType::Bool) return number != 0 ? 1 : 0;
  const auto magnitude = static_cast<std::uint64_t>(std::fmod(std::abs(number), 0x1p64L));
  return number < 0 ? -magnitude : magnitude;
}

long double decode(std::uint64_t bits, DType dtype) {
  if (dtype == DType::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (is_float(dtype)) return detail::decode_float(bits, dtype);
  const std::size_t unused = 64 - 8 * size_of(dtype);
  if (is_signed_integer(dtype)) return static_cast<std::int64_t>(bits << unused) >> unused;
  return bits << unused >> unused;
}

/// Where each element lies in the buffer, in row-major order.
std::vector<std::int64_t> positions_of(const Array& array) {
  std::vector<std::int64_t> positions(array.size(), array.offset());
  std::int64_t done = 1;
  for (int axis = array.rank() - 1; axis >= 0 && array.size() != 0; --axis) {
    const std::int64_t stride = array.strides()[axis];
    const std::int64_t end = done * array.shape()[axis];
    for (std::int64_t place = done; place < end; ++place) positions[place] = positions[place - done] + stride;
    done = end;
  }
  return positions;
}

std::vector<std::byte> bytes_of(const Array& array) {
  std::vector<std::byte> bytes(array.buffer().size_bytes());
  array.buffer().download_bytes(bytes);
  return bytes;
}

void put(const Table& table, const Array& array, std::vector<std::byte> bytes) {
  const DType part = part_of(array.dtype());
  const std::size_t size = size_of(part);
  const std::size_t stride = size_of(array.dtype());
  for (std::size_t place = 0; const std::int64_t position : positions_of(array)) {
    const std::uint64_t real = encode(table.real[place], part);
    std::memcpy(&bytes[position * stride], &real, size);
    if (size != stride) {
      const std::uint64_t imaginary = encode(table.imaginary[place], part);
      std::memcpy(&bytes[position * stride + size], &imaginary, size);
    }
    ++place;
  }
  array.buffer().upload_bytes(bytes);
}

}  // namespace

Table::Table(Shape shape, DType dtype) : Table(shape, dtype, std::vector<long double>(size_of_shape(shape))) {}

Table::Table(Shape shape, DType dtype, std::vector<long double> numbers)
    : shape(std::move(shape)), dtype(dtype), real(std::move(numbers)), imaginary(real.size()) {
  EXPECT_EQ(size(), size_of_shape(this->shape));
}

std::int64_t Table::place_of(const Point& at) const {
  std::int64_t place = 0;
  const std::int64_t* coordinate = at.data() + (at.size() - shape.size());
  for (const std::int64_t extent : shape) {
    place = place * extent + (extent == 1 ? 0 : *coordinate);
    ++coordinate;
  }
  return place;
}

Point Table::point_of(std::int64_t place) const {
  Point at(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; place /= shape[axis]) at[axis] = place % shape[axis];
  return at;
}

long double rounded(long double number, DType dtype) { return decode(encode(number, part_of(dtype)), part_of(dtype)); }

double epsilon_of(DType dtype) {
  switch (part_of(dtype)) {
    case DType::E5M2: return 0x1p-2;
    case DType::E4M3: return 0x1p-3;
    case DType::BF16: return 0x1p-7;
    case DType::F16: return 0x1p-10;
    case DType::F32: return 0x1p-23;
    case DType::F64: return 0x1p-52;
    default: return 0;
  }
}

void write(const Table& table, const Array& array) { put(table, array, bytes_of(array)); }

Array upload(const Table& table) {
  Array array(device().empty(table.dtype, table.size()), table.shape);
  put(table, array, std::vector<std::byte>(array.buffer().size_bytes()));
  return array;
}

Table download(const Array& array) {
  Table table({array.shape().begin(), array.shape().end()}, array.dtype());
  const std::vector<std::byte> bytes = bytes_of(array);
  const DType part = part_of(array.dtype());
  const std::size_t size = size_of(part);
  const std::size_t stride = size_of(array.dtype());
  const auto number_at = [&](std::size_t byte) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[byte], size);
    return decode(bits, part);
  };
  for (std::size_t place = 0; const std::int64_t position : positions_of(array)) {
    table.real[place] = number_at(position * stride);
    if (size != stride) table.imaginary[place] = number_at(position * stride + size);
    ++place;
  }
  return table;
}

testing::AssertionResult matches(const Table& actual, const Table& expected, double relative, double absolute) {
  if (actual.shape != expected.shape) {
    return testing::AssertionFailure() << fmt::format("the shape is [{}], not [{}]", fmt::join(actual.shape, ", "),
                                                      fmt::join(expected.shape, ", "));
  }
  for (std::int64_t place = 0; place < actual.size(); ++place) {
    const long double magnitude = std::abs(expected.real[place]) + std::abs(expected.imaginary[place]);
    const auto close = [&](long double got, long double exact) {
      if (got == exact) return true;
      const long double wanted = rounded(exact, actual.dtype);
      if (std::isnan(wanted)) return std::isnan(got);
      return got == wanted || (std::isfinite(wanted) && std::abs(got - wanted) <= absolute + relative * magnitude);
    };
    if (close(actual.real[place], expected.real[place]) && close(actual.imaginary[place], expected.imaginary[place])) {
      continue;
    }
    return testing::AssertionFailure() << fmt::format(
               "element [{}] of {} [{}] is ({}, {}), not ({}, {})", fmt::join(actual.point_of(place), ", "),
               name_of(actual.dtype), fmt::join(actual.shape, ", "), actual.real[place], actual.imaginary[place],
               expected.real[place], expected.imaginary[place]);
  }
  return testing::AssertionSuccess();
}

}  // namespace cubelet::test
