// What every file of the suite needs: the device's capabilities, tests for each type, and buffers of any type.
#pragma once

#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include "conformance/numbers.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace cubelet {

/// How GoogleTest shows a type, in a test's name too.
void PrintTo(DType dtype, std::ostream* stream);

namespace test {

/// Whether kernels may use the type on this device.
bool has(DType dtype);

/// The base of a test for each of some types, which skips those that the device lacks.
class OnType : public testing::TestWithParam<DType> {
 protected:
  void SetUp() override;
  const DType dtype = GetParam();
};

#define CUBELET_TEST_TYPES(Suite, ...)                                                  \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(std::vector<DType>(__VA_ARGS__)), \
                           testing::PrintToStringParamName())

Buffer<Any> upload(DType dtype, const Reals& values);
Reals download(const Buffer<Any>& buffer);

/// Whether two numbers are the same, counting the sign of zero, and all NaNs as one.
bool same(Real a, Real b);

/// Succeeds if the buffer holds these numbers, and otherwise names the first that differs.
testing::AssertionResult holds(const Buffer<Any>& buffer, const Reals& expected);

/// `function(0)` to `function(count - 1)`.
Reals generate(std::size_t count, const std::function<Real(int)>& function);
/// `first`, `first + 1` and so on.
Reals ramp(std::size_t count, Real first = 0);

inline constexpr Grid kOneUnit{.cubes = 1, .units = 1};

}  // namespace test
}  // namespace cubelet
