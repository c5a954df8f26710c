// The math functions with their documented bounds, and the measure of their errors against a higher precision.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "math/support/harness.hpp"

namespace cubelet::test {

/// The host's function in two precisions: long double judges f64, and double, which is much faster, the rest.
struct Reference {
  template <class Generic>
  Reference(Generic function) : narrow(function), wide(function) {}

  double (*narrow)(double, double);
  long double (*wide)(long double, long double);
};

struct Function {
  std::string_view name;
  std::string_view family;  // The functions of one share a kernel.
  double bound;             // In ULP, for f32 and f64.
  int operands;
  Scalar (*traced)(const Scalar&, const Scalar&);
  Reference exact;
};

std::span<const Function> functions();
std::vector<Function> family(std::string_view name);
Expressions expressions_of(std::vector<Function> some);

struct Worst {
  double ulps = 0;
  std::string what;  // The call, and both results.
};
Worst worst_error(const Function& function, DType dtype, const Operands& operands, const Bits& results);

/// Checks the results of `expressions_of(some)`. 16-bit floats have a bound of their own, just over half a unit.
void expect_within_bounds(std::span<const Function> some, DType dtype, const Operands& operands,
                          const std::vector<Bits>& results);

}  // namespace cubelet::test
