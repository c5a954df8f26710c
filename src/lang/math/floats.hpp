// What the math functions are built from: the bits of f32 and f64, polynomials, and powers of two.
//
// They are all traced with Precision::Exact, so each operator rounds by itself. `mad` marks where a target may fuse,
// and `fma` is kept for where the result depends on it, since some targets have to emulate it.
#pragma once

#include <cubelet/lang/control.hpp>
#include <cubelet/lang/integer.hpp>
#include <cubelet/lang/math.hpp>

#include <initializer_list>
#include <limits>

#include "ir/types.hpp"

namespace cubelet::lang {

using Scalar = Value<Any>;
using detail::Op;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Numbers that differ between f32 and f64.
struct Constants {
  std::initializer_list<double> f32;
  std::initializer_list<double> f64;

  [[nodiscard]] std::initializer_list<double> of(const Scalar& x) const { return x.dtype() == DType::F64 ? f64 : f32; }
  [[nodiscard]] double at(int place, const Scalar& x) const { return of(x).begin()[place]; }
};

/// One of two numbers, by the type of `x`.
inline double by_type(const Scalar& x, double f32, double f64) { return x.dtype() == DType::F64 ? f64 : f32; }
inline int mantissa_bits(const Scalar& x) { return ir::format_of(x.dtype()).mantissa_bits; }
inline int exponent_bias(const Scalar& x) { return ir::format_of(x.dtype()).bias(); }
/// 2 to this power, on the host.
double two_to(int exponent);

/// The representation, as an unsigned integer of the same size.
Scalar bits(const Scalar& x);
/// The same without the sign, which orders magnitudes and puts NaN above them all.
Scalar magnitude_bits(const Scalar& x);

// These test the bits, since some drivers take every float for finite.
Bool is_nan(const Scalar& x);
Bool is_infinite(const Scalar& x);
Bool is_finite(const Scalar& x);
/// Whether it is finite and not zero.
Bool is_ordinary(const Scalar& x);
Bool has_sign(const Scalar& x);

/// `x`, negated where the top bit of `sign` is set, which is any type of the same size.
Scalar flip_sign(const Scalar& x, const Scalar& sign);
/// These keep a NaN, and are one instruction on most targets.
Scalar at_most(const Scalar& x, double limit);
Scalar at_least(const Scalar& x, double limit);

/// `a * b + c`, fused or not.
Scalar mad(const Scalar& a, const Scalar& b, const Scalar& c);
Scalar polynomial(const Scalar& x, const Constants& coefficients);
/// `x + x^3 P(x^2)`.
Scalar odd_polynomial(const Scalar& x, const Constants& coefficients);
/// `1 / x` within a few ULP, for an `x` that is far from overflow and underflow.
Scalar rough_reciprocal(const Scalar& x);

/// A whole float below 2^(mantissa bits - 1) as the signed integer of its size, and back for one that fits 32 bits.
Scalar to_integer(const Scalar& whole);
Scalar to_float(const Scalar& integer);
/// 2^n as the float of `n`'s size, for a signed `n` in the range of normal numbers.
Scalar power_of_two(const Scalar& n);
/// `x * 2^n` for an `x` near 1 and twice that range. It rounds once, also to a subnormal.
Scalar scale(const Scalar& x, const Scalar& n);

/// A magnitude as `significand * 2^exponent`. The exponent is a signed integer of the float's size.
struct Decomposed {
  Scalar significand;
  Scalar exponent;
};
/// Takes a positive normal number apart, so that the significand is from `least` up to twice that.
Decomposed decompose_normal(const Scalar& x, double least);
/// The same for subnormals too. Zero, infinity and NaN give numbers that mean nothing, but are in range.
Decomposed decompose(const Scalar& x, double least = 1);

/// `value >> count` on an unsigned integer with room for the carry, to the nearest and ties to even. `count` is not 0.
Scalar shift_rounding(const Scalar& value, const Scalar& count);

}  // namespace cubelet::lang
