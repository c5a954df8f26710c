// Operators, a user's and the built-in ones.
#include "kernels/reduce/operators.hpp"

#include <cubelet/lang/language.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/job/checks.hpp"

namespace cubelet::kernels {
namespace {

using Number = Value<Any>;

Number add(const Number& a, const Number& b) { return a + b; }
Number multiply(const Number& a, const Number& b) { return a * b; }
Number lesser(const Number& a, const Number& b) { return min(a, b); }
Number greater(const Number& a, const Number& b) { return max(a, b); }
Number either(const Number& a, const Number& b) { return a | b; }
Number both(const Number& a, const Number& b) { return a & b; }

/// Floats are compared by their bits, so that NaN is itself and -0 is not 0.
template <class T>
bool is_same_number(const T& a, const T& b) {
  using Bits = std::array<std::byte, sizeof(T)>;
  return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b);
}

}  // namespace

Value<Any> Operator::operator()(const Value<Any>& earlier, const Value<Any>& later) const {
  const Values results = combine_({earlier, later});
  if (results.size() != 1)
    detail::refuse("Operator", "its function returns {} values, and must return 1", results.size());
  return cast(results.front(), earlier.dtype());
}

Value<Any> Operator::identity(DType dtype) const {
  const double* real = std::get_if<double>(&identity_);
  if (real != nullptr && std::isinf(*real) && is_integer(dtype)) return cast(F32(*real), dtype);  // It saturates.
  return std::visit([dtype](const auto& number) { return cast(number, dtype); }, identity_);
}

bool Operator::operator==(const Operator& other) const {
  const auto is_others = [&other]<class T>(const T& own) { return is_same_number(own, std::get<T>(other.identity_)); };
  return combine_ == other.combine_ && identity_.index() == other.identity_.index() && std::visit(is_others, identity_);
}

Operator detail::operator_of(Builtin builtin, DType accumulator) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (accumulator == DType::Bool) {
    return builtin == Builtin::Sum || builtin == Builtin::Max ? Operator(either, false) : Operator(both, true);
  }
  if (builtin == Builtin::Sum) return {add, 0};
  if (builtin == Builtin::Product) return {multiply, 1};
  return builtin == Builtin::Min ? Operator(lesser, kInfinity) : Operator(greater, -kInfinity);
}

DType detail::accumulator_type(DType input, DType output) {
  const auto is_double = [](DType dtype) { return dtype == DType::F64 || dtype == DType::C128; };
  const bool doubles = is_double(input) || is_double(output);
  if (is_complex(input) || is_complex(output)) return doubles ? DType::C128 : DType::C64;
  if (is_float(input) || is_float(output)) return doubles ? DType::F64 : DType::F32;
  return input == DType::Bool || size_of(output) > size_of(input) ? output : input;
}

DType detail::accumulator_type(const Input& x, const Output& y) {
  return accumulator_type(x.dtype(), y.functor() ? x.dtype() : y.dtype());
}

DType detail::type_of_sums(const Input& x, const Output& y) {
  const DType joined = accumulator_type(x, y);
  if (!y.functor() || is_float(joined) || is_complex(joined)) return joined;
  const DType word = size_of(joined) >= 4 ? joined : is_unsigned_integer(joined) ? DType::U32 : DType::I32;
  return is_integer(y.dtype()) ? accumulator_type(word, y.dtype()) : word;
}

}  // namespace cubelet::kernels
