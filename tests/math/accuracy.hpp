// The math functions with their documented bounds, and the measure of their errors against long double.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "math/harness.hpp"

namespace cubelet::test {

struct Function {
  std::string_view name;
  std::string_view family;  // The functions of one share a kernel.
  double bound;             // In ULP, for f32 and f64.
  int operands;
  Scalar (*traced)(const Scalar&, const Scalar&);
  long double (*exact)(long double, long double);
};

std::span<const Function> functions();
std::vector<Function> family(std::string_view name);
Expressions expressions_of(std::vector<Function> some);

/// The distance in units of the last place of `exact`. It is infinite for a wrong NaN or a zero of the wrong sign.
double ulps(double got, long double exact, DType dtype);

struct Worst {
  double ulps = 0;
  std::string what;  // The call, and both results.
};
Worst worst_error(const Function& function, DType dtype, const Operands& operands, const Bits& results);

}  // namespace cubelet::test
