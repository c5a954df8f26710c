// Functions of each element, and the operators that stand for them.
#include <fmt/format.h>

#include "bind.hpp"

namespace cubelet::python {
namespace {

struct Unary {
  const char* name;
  Tensor (*function)(Tensor);
  const char* doc;
  const char* method = nullptr;
};

struct Binary {
  const char* name;
  Tensor (*function)(TensorOrNumber, TensorOrNumber);
  const char* doc;
  const char* method = nullptr;  // Without its underscores.
  bool compares = false;         // Python turns such an operator around by itself, and has none in place.
};

constexpr auto kUnary = std::to_array<Unary>({
    {"abs", abs, "The magnitude.", "__abs__"},
    {"acos", acos, "The inverse cosine."},
    {"acosh", acosh, "The inverse hyperbolic cosine."},
    {"asin", asin, "The inverse sine."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"atan", atan, "The inverse tangent."},
    {"atanh", atanh, "The inverse hyperbolic tangent."},
    {"bitwise_invert", bitwise_invert, "`~x`.", "__invert__"},
    {"cbrt", cbrt, "The cube root."},
    {"ceil", ceil, "Rounds up."},
    {"conj", conj, "The complex conjugate."},
    {"cos", cos, "The cosine."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"erf", erf, "The error function."},
    {"erfc", erfc, "`1 - erf(x)`, accurate for large x."},
    {"exp", exp, "The exponential."},
    {"exp2", exp2, "`2 ** x`."},
    {"expm1", expm1, "`exp(x) - 1`, accurate near 0."},
    {"floor", floor, "Rounds down."},
    {"imag", imag, "The imaginary part."},
    {"isfinite", isfinite, "Whether it is neither infinite nor NaN."},
    {"isinf", isinf, "Whether it is infinite."},
    {"isnan", isnan, "Whether it is NaN."},
    {"lgamma", lgamma, "The logarithm of the gamma function's magnitude."},
    {"log", log, "The natural logarithm."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "`log(1 + x)`, accurate near 0."},
    {"log2", log2, "The logarithm to base 2."},
    {"logical_not", logical_not, "Whether it is zero."},
    {"negative", negative, "`-x`.", "__neg__"},
    {"positive", positive, "`+x`.", "__pos__"},
    {"real", real, "The real part."},
    {"reciprocal", reciprocal, "`1 / x`."},
    {"round", round, "Rounds to the nearest integer, and ties to even."},
    {"rsqrt", rsqrt, "`1 / sqrt(x)`."},
    {"sign", sign, "`x / abs(x)`, or 0."},
    {"signbit", signbit, "Whether its sign is set."},
    {"sin", sin, "The sine."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"sqrt", sqrt, "The square root."},
    {"square", square, "`x * x`."},
    {"tan", tan, "The tangent."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"tgamma", tgamma, "The gamma function."},
    {"trunc", trunc, "Rounds toward zero."},
});

constexpr auto kBinary = std::to_array<Binary>({
    {"add", add, "`x1 + x2`.", "add"},
    {"atan2", atan2, "The angle of the point (x2, x1)."},
    {"bitwise_and", bitwise_and, "`x1 & x2`.", "and"},
    {"bitwise_left_shift", bitwise_left_shift, "`x1 << x2`.", "lshift"},
    {"bitwise_or", bitwise_or, "`x1 | x2`.", "or"},
    {"bitwise_right_shift", bitwise_right_shift, "`x1 >> x2`.", "rshift"},
    {"bitwise_xor", bitwise_xor, "`x1 ^ x2`.", "xor"},
    {"copysign", copysign, "The magnitude of x1 with the sign of x2."},
    {"divide", divide, "`x1 / x2`, which takes integers as float32.", "truediv"},
    {"equal", equal, "`x1 == x2`.", "eq", true},
    {"floor_divide", floor_divide, "`x1 // x2`.", "floordiv"},
    {"greater", greater, "`x1 > x2`.", "gt", true},
    {"greater_equal", greater_equal, "`x1 >= x2`.", "ge", true},
    {"hypot", hypot, "`sqrt(x1 ** 2 + x2 ** 2)`, with no overflow."},
    {"less", less, "`x1 < x2`.", "lt", true},
    {"less_equal", less_equal, "`x1 <= x2`.", "le", true},
    {"logaddexp", logaddexp, "`log(exp(x1) + exp(x2))`, with no overflow."},
    {"logical_and", logical_and, "Whether neither is zero."},
    {"logical_or", logical_or, "Whether either is not zero."},
    {"logical_xor", logical_xor, "Whether just one is zero."},
    {"maximum", maximum, "The larger, or NaN if either is."},
    {"minimum", minimum, "The smaller, or NaN if either is."},
    {"multiply", multiply, "`x1 * x2`.", "mul"},
    {"nextafter", nextafter, "The float after x1, toward x2."},
    {"not_equal", not_equal, "`x1 != x2`.", "ne", true},
    {"pow", pow, "`x1 ** x2`.", "pow"},
    {"remainder", remainder, "`x1 % x2`, which has the sign of x2.", "mod"},
    {"subtract", subtract, "`x1 - x2`.", "sub"},
});

/// With one operand, only its type can be wrong.
Tensor apply_unary(const Unary& unary, const Tensor& x) try { return unary.function(x); } catch (const Error& error) {
  if (error.kind() != ErrorKind::InvalidArgument) throw;
  throw nb::type_error(error.what());
}

/// A comparison takes all types that can meet. So if it takes these operands, their types were what was wrong.
Tensor apply_binary(const Binary& binary, const TensorOrNumber& a, const TensorOrNumber& b) try {
  return binary.function(a, b);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::InvalidArgument) throw;
  try {
    equal(a, b);
  } catch (const Error&) {
    throw Error(error.kind(), error.what());
  }
  throw nb::type_error(error.what());
}

/// NumPy's array would otherwise take over, and bring the tensor to the host unasked.
nb::object refuse_arrays(const Tensor& /*self*/, nb::handle other) {
  if (!nb::hasattr(other, "__array_interface__")) return nb::borrow(Py_NotImplemented);
  throw nb::type_error("an operator takes tensors and numbers. Give the other array to cubelet.asarray first.");
}

void bind_operator(TensorClass& tensor, const Binary& binary) {
  const auto bind = [&](std::string_view prefix, auto function, const auto&... extras) {
    const std::string name = fmt::format("__{}{}__", prefix, binary.method);
    tensor.def(name.c_str(), function, extras...).def(name.c_str(), refuse_arrays, "other"_a.none());
  };
  bind("", [&binary](const Tensor& x, const TensorOrNumber& y) { return apply_binary(binary, x, y); }, kUnlocked);
  if (binary.compares) return;
  bind("r", [&binary](const Tensor& x, const TensorOrNumber& y) { return apply_binary(binary, y, x); }, kUnlocked);
  bind(
      "i",
      [&binary](Tensor& x, const TensorOrNumber& y) -> Tensor& {
        return assign_in_place(binary.name, apply_binary(binary, x, y), x);
      },
      kUnlocked, nb::rv_policy::none);
}

Tensor clipped(const Tensor& x, const std::optional<TensorOrNumber>& low, const std::optional<TensorOrNumber>& high) {
  return clamp(x, low, high);
}

nb::typed<nb::object, Tensor> convert(nb::pointer_and_handle<Tensor> given, DType dtype, bool copies,
                                      const Place& place) {
  const Tensor& x = *given.p;
  std::optional<Unlocked> unlocked(std::in_place);
  const Device device = place.device(&x.device());
  const bool keeps_type = dtype == x.dtype() && !copies;
  Tensor result = to_device(keeps_type ? x : astype(x, dtype), device);
  unlocked.reset();
  return keeps_type && device == x.device() ? nb::borrow(given.h) : nb::cast(std::move(result));
}

}  // namespace

Tensor& assign_in_place(std::string_view function, Tensor result, Tensor& x) {
  if (result.dtype() != x.dtype()) {
    throw nb::type_error(fmt::format("{} gives {}, which cannot replace {} in place", function,
                                     python_name(result.dtype()), python_name(x.dtype()))
                             .c_str());
  }
  if (result.shape() != x.shape()) throw nb::value_error("an operation in place cannot change the shape");
  copy_into(std::move(result), x);
  return x;
}

void bind_elementwise(nb::module_& module, TensorClass& tensor) {
  for (const Unary& unary : kUnary) {
    const auto function = [&unary](const Tensor& x) { return apply_unary(unary, x); };
    define(module, unary.name, function, "x"_a, unary.doc);
    if (unary.method != nullptr) define(tensor, unary.method, function);
  }
  for (const Binary& binary : kBinary) {
    define(
        module, binary.name,
        [&binary](const TensorOrNumber& a, const TensorOrNumber& b) { return apply_binary(binary, a, b); }, "x1"_a,
        "x2"_a, binary.doc);
    if (binary.method != nullptr) bind_operator(tensor, binary);
  }
  tensor.attr("__hash__") = nb::none();
  tensor.attr("__array_priority__") = 1000;  // NumPy's scalars and arrays leave an operator to the tensor.

  module.def("astype", convert, "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
             "Its elements, cast to another type.");
  define(module, "clip", clipped, "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
         "`minimum(maximum(x, min), max)`, which promote the type as they do.");
  define(module, "where", where, "condition"_a, "x1"_a, "x2"_a, "x1 where the condition holds, and x2 elsewhere.");
}

}  // namespace cubelet::python
