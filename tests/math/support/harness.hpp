// Runs many expressions in one kernel on numbers given by their bits, and makes the numbers.
#pragma once

#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>

#include <cstdint>
#include <functional>
#include <vector>

namespace cubelet::test {

using Scalar = Value<Any>;
using Bits = std::vector<std::uint64_t>;
using Expressions = std::function<std::vector<Scalar>(const Scalar& a, const Scalar& b)>;

/// A kernel that computes `expressions` on elements of one type.
class Evaluator {
 public:
  Evaluator(DType dtype, Expressions expressions, KernelOptions options = {});
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() = default;

  /// The bits of each expression for each pair of operands.
  std::vector<Bits> operator()(const Bits& a, const Bits& b) const;

 private:
  DType dtype_;
  Kernel<void(In<Any>, In<Any>, Out<std::uint32_t>)> kernel_;
  std::size_t count_ = 0;
};

/// Names the instances of a test by their type.
std::string type_name(const testing::TestParamInfo<DType>& test);

/// How many seeded operands a function gets. CUBELET_MATH_SAMPLES asks for more, and for the errors to be printed.
std::size_t samples();

/// Whether the device has the type.
bool has(DType dtype);
/// Whether any arithmetic takes subnormals of this type for zero, as only Vulkan and WebGPU may. A kernel finds out.
bool flushes_subnormals(DType dtype);

double decode(std::uint64_t bits, DType dtype);
std::uint64_t encode(double value, DType dtype);
/// Whether the magnitude is above zero and below the type's least normal number.
bool is_subnormal(long double value, DType dtype);

/// Every pattern of a type of 8 or 16 bits.
Bits all_codes(DType dtype);

struct Operands {
  Bits a;
  Bits b;
};
/// Every pair of special floats, and then seeded ones: from the whole range, and from where functions change course.
Operands float_operands(DType dtype, std::size_t count);
/// Every pair of edge values, and then seeded integers of every length.
Operands integer_operands(DType dtype, std::size_t count);

}  // namespace cubelet::test
