// The math functions that are operations of the IR. They have <cmath>'s names and special values, and work on each
// lane.
#pragma once

#include <cubelet/lang/convert.hpp>
#include <cubelet/lang/detail/callback.hpp>

namespace cubelet {

/// Traces `body` with fast math: its float operations may be approximated and reordered, and need not respect NaN,
/// infinities, subnormals or the sign of zero.
void fast_math(detail::Callback<> body, Location where = Location::here());

/// The smaller, or NaN if either is.
template <class A, class B>
detail::Joined<A, B> min(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::Min, where, a, b);
}
/// The larger, or NaN if either is.
template <class A, class B>
detail::Joined<A, B> max(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::Max, where, a, b);
}
/// The smaller, skipping a NaN.
template <class A, class B>
detail::Joined<A, B> fmin(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::FMin, where, a, b);
}
/// The larger, skipping a NaN.
template <class A, class B>
detail::Joined<A, B> fmax(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::FMax, where, a, b);
}
/// `min(max(x, low), high)`.
template <class X, class Low, class High>
detail::Joined<X, Low, High> clamp(const X& x, const Low& low, const High& high, Location where = Location::here()) {
  return min(max(detail::Joined<X, Low, High>(x, where), low, where), high, where);
}
/// The magnitude, which for a complex number is real. The least signed integer stays as it is.
template <class T>
Value<detail::RealOf<T>> abs(const Value<T>& x, Location where = Location::here()) {
  return detail::operate<T, detail::RealOf<T>>(detail::Op::Abs, {detail::source(x, where)});
}
/// `a * b + c`, rounded once.
template <class A, class B, class C>
detail::Joined<A, B, C> fma(const A& a, const B& b, const C& c, Location where = Location::here()) {
  return detail::call(detail::Op::Fma, where, a, b, c);
}
/// The magnitude of `a` with the sign of `b`.
template <class A, class B>
detail::Joined<A, B> copysign(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::Copysign, where, a, b);
}
/// What is left of `a` by a quotient that is truncated; exact.
template <class A, class B>
detail::Joined<A, B> fmod(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::Rem, where, a, b);
}
/// What is left of `a` by a quotient that is rounded to the nearest, ties to even; exact.
template <class A, class B>
detail::Joined<A, B> remainder(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::Remainder, where, a, b);
}

/// Rounds down.
template <class T>
Value<T> floor(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Floor, where, x);
}
/// Rounds up.
template <class T>
Value<T> ceil(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Ceil, where, x);
}
/// Rounds toward zero.
template <class T>
Value<T> trunc(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Trunc, where, x);
}
/// Rounds to the nearest, ties to even, unlike `std::round`.
template <class T>
Value<T> round(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Round, where, x);
}
/// The square root.
template <class T>
Value<T> sqrt(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Sqrt, where, x);
}
/// `1 / sqrt(x)`.
template <class T>
Value<T> rsqrt(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Rsqrt, where, x);
}
/// The cube root.
template <class T>
Value<T> cbrt(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Cbrt, where, x);
}
/// e to the power `x`.
template <class T>
Value<T> exp(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Exp, where, x);
}
/// 2 to the power `x`.
template <class T>
Value<T> exp2(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Exp2, where, x);
}
/// 10 to the power `x`.
template <class T>
Value<T> exp10(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Exp10, where, x);
}
/// `exp(x) - 1`, accurate near 0.
template <class T>
Value<T> expm1(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Expm1, where, x);
}
/// The natural logarithm.
template <class T>
Value<T> log(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Log, where, x);
}
/// The logarithm to base 2.
template <class T>
Value<T> log2(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Log2, where, x);
}
/// The logarithm to base 10.
template <class T>
Value<T> log10(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Log10, where, x);
}
/// `log(1 + x)`, accurate near 0.
template <class T>
Value<T> log1p(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Log1p, where, x);
}
/// The sine of radians.
template <class T>
Value<T> sin(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Sin, where, x);
}
/// The cosine of radians.
template <class T>
Value<T> cos(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Cos, where, x);
}
/// The tangent of radians.
template <class T>
Value<T> tan(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Tan, where, x);
}
/// The inverse sine.
template <class T>
Value<T> asin(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Asin, where, x);
}
/// The inverse cosine.
template <class T>
Value<T> acos(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Acos, where, x);
}
/// The inverse tangent.
template <class T>
Value<T> atan(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Atan, where, x);
}
/// The hyperbolic sine.
template <class T>
Value<T> sinh(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Sinh, where, x);
}
/// The hyperbolic cosine.
template <class T>
Value<T> cosh(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Cosh, where, x);
}
/// The hyperbolic tangent.
template <class T>
Value<T> tanh(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Tanh, where, x);
}
/// The inverse hyperbolic sine.
template <class T>
Value<T> asinh(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Asinh, where, x);
}
/// The inverse hyperbolic cosine.
template <class T>
Value<T> acosh(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Acosh, where, x);
}
/// The inverse hyperbolic tangent.
template <class T>
Value<T> atanh(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Atanh, where, x);
}
/// The error function.
template <class T>
Value<T> erf(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Erf, where, x);
}
/// `1 - erf(x)`, accurate for large `x`.
template <class T>
Value<T> erfc(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Erfc, where, x);
}
/// The gamma function.
template <class T>
Value<T> tgamma(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Tgamma, where, x);
}
/// The logarithm of the gamma function's magnitude.
template <class T>
Value<T> lgamma(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Lgamma, where, x);
}
/// `base` to the power `exponent`.
template <class A, class B>
detail::Joined<A, B> pow(const A& base, const B& exponent, Location where = Location::here()) {
  return detail::call(detail::Op::Pow, where, base, exponent);
}
/// `sqrt(a * a + b * b)`, with no overflow on the way.
template <class A, class B>
detail::Joined<A, B> hypot(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::Hypot, where, a, b);
}
/// The angle of the point (`x`, `y`), from -pi to pi.
template <class A, class B>
detail::Joined<A, B> atan2(const A& y, const B& x, Location where = Location::here()) {
  return detail::call(detail::Op::Atan2, where, y, x);
}

}  // namespace cubelet
