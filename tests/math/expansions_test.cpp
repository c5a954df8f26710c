// Expansions that most devices have no need of, called by name so that every device tests them.
#include <gtest/gtest.h>

#include <cmath>

#include "lang/math/functions.hpp"
#include "lang/tracer.hpp"
#include "math/support/accuracy.hpp"

namespace cubelet::test {
namespace {

using Traced = const Scalar&;

/// A function of the table, with its bound and its reference, but computed by `traced`.
Function in_software(std::string_view name, Scalar (*traced)(Traced, Traced)) {
  Function function =
      *std::find_if(functions().begin(), functions().end(), [&](const auto& row) { return row.name == name; });
  function.traced = traced;
  return function;
}

class Expansions : public testing::TestWithParam<DType> {};

TEST_P(Expansions, HaveTheMeaningOfTheInstructions) {
  const DType dtype = GetParam();
  if (!has(dtype)) GTEST_SKIP() << "the device has no " << name_of(dtype);
  const std::vector<Function> some{
      in_software("divide", lang::soft_divide),
      in_software("min", lang::soft_min),
      in_software("max", lang::soft_max),
      in_software("fmin", lang::soft_fmin),
      in_software("fmax", lang::soft_fmax),
      in_software("copysign", lang::soft_copysign),
      in_software("sqrt", [](Traced a, Traced) { return lang::soft_sqrt(a); }),
      in_software("rsqrt", [](Traced a, Traced) { return lang::soft_rsqrt(a); }),
      in_software("round", [](Traced a, Traced) { return lang::soft_round(a); }),
      in_software("floor", [](Traced a, Traced) { return lang::soft_floor(a); }),
      in_software("ceil", [](Traced a, Traced) { return lang::soft_ceil(a); }),
      in_software("trunc", [](Traced a, Traced) { return lang::soft_trunc(a); }),
  };
  const Evaluator evaluate(dtype, [&](Traced a, Traced b) {
    const lang::PrecisionScope exact(ir::Precision::Exact);
    return expressions_of(some)(a, b);
  });
  const Operands operands = float_operands(dtype, samples());
  expect_within_bounds(some, dtype, operands, evaluate(operands.a, operands.b));
}

INSTANTIATE_TEST_SUITE_P(In, Expansions, testing::Values(DType::F32, DType::F64), type_name);

}  // namespace
}  // namespace cubelet::test
