// Every math function on every float type stays within its documented bound, and has <cmath>'s special values.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <tuple>

#include "math/support/accuracy.hpp"

namespace cubelet::test {
namespace {

Operands operands_for(DType dtype) {
  Operands operands = float_operands(dtype, samples());
  if (size_of(dtype) > 2) return operands;
  const Bits codes = all_codes(dtype);
  const Bits others = float_operands(dtype, codes.size()).b;
  operands.a.insert(operands.a.end(), codes.begin(), codes.end());
  operands.b.insert(operands.b.end(), others.begin(), others.end());
  return operands;
}

using Case = std::tuple<std::string_view, DType>;
class Functions : public testing::TestWithParam<Case> {};

TEST_P(Functions, StayWithinTheirBounds) {
  const auto [name, dtype] = GetParam();
  if (!has(dtype)) GTEST_SKIP() << "the device has no " << name_of(dtype);
  const std::vector<Function> members = family(name);
  const Operands operands = operands_for(dtype);
  expect_within_bounds(members, dtype, operands, Evaluator(dtype, expressions_of(members))(operands.a, operands.b));
}

INSTANTIATE_TEST_SUITE_P(Math, Functions,
                         testing::Combine(testing::Values("exact", "roots", "exponential", "logarithm", "trigonometric",
                                                          "angles", "hyperbolic", "error", "gamma"),
                                          testing::Values(DType::F16, DType::BF16, DType::F32, DType::F64)),
                         [](const testing::TestParamInfo<Case>& test) {
                           return fmt::format("{}_{}", std::get<0>(test.param), name_of(std::get<1>(test.param)));
                         });

}  // namespace
}  // namespace cubelet::test
