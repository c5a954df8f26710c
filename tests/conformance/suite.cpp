// Moves numbers of any type to and from the device.
#include "conformance/suite.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

namespace cubelet {

void PrintTo(DType dtype, std::ostream* stream) { *stream << name_of(dtype); }

namespace test {

bool has(DType dtype) {
  if (dtype == DType::F64 || dtype == DType::C128) return device().properties().has_f64;
  return !is_integer(dtype) || size_of(dtype) < 8 || device().properties().has_int64;
}

void OnType::SetUp() {
  if (!has(dtype)) GTEST_SKIP() << "the device has no " << name_of(dtype);
}

Buffer<Any> upload(DType dtype, const Reals& values) {
  std::vector<std::byte> bytes(values.size() * size_of(dtype));
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::uint64_t bits = bits_of(values[at], dtype);
    std::memcpy(&bytes[at * size_of(dtype)], &bits, size_of(dtype));
  }
  Buffer<Any> buffer = device().empty(dtype, values.size());
  buffer.upload_bytes(bytes);
  return buffer;
}

Reals download(const Buffer<Any>& buffer) {
  std::vector<std::byte> bytes(buffer.size_bytes());
  buffer.download_bytes(bytes);
  return generate(buffer.size(), [&](int at) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at * size_of(buffer.dtype())], size_of(buffer.dtype()));
    return value_of(bits, buffer.dtype());
  });
}

bool same(Real a, Real b) { return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b); }

testing::AssertionResult holds(const Buffer<Any>& buffer, const Reals& expected) {
  const Reals actual = download(buffer);
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << "it has " << actual.size() << " elements, not " << expected.size();
  }
  for (std::size_t at = 0; at < actual.size(); ++at) {
    if (same(actual[at], expected[at])) continue;
    return testing::AssertionFailure() << fmt::format("element {} of {} is {}, not {}", at, actual.size(), actual[at],
                                                      expected[at]);
  }
  return testing::AssertionSuccess();
}

Reals generate(std::size_t count, const std::function<Real(int)>& function) {
  Reals values(count);
  for (std::size_t at = 0; at < count; ++at) values[at] = function(static_cast<int>(at));
  return values;
}

Reals ramp(std::size_t count, Real first) {
  return generate(count, [&](int at) { return first + at; });
}

}  // namespace test
}  // namespace cubelet
