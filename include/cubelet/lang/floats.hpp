// The rest of <cmath>: classifying floats, taking them apart and stepping between them. They work on each lane.
#pragma once

#include <cubelet/lang/math.hpp>

namespace cubelet {
namespace detail {

enum class FloatFunction : std::uint8_t {
  IsNan,
  IsInf,
  IsFinite,
  IsNormal,
  SignBit,
  Ldexp,
  FrexpFraction,
  FrexpExponent,
  ModfFraction,
  Ilogb,
  Logb,
  NextAfter,
  Fdim,
  Lerp,
};

/// `function` on each lane of operands that share `form`, but for the exponent of Ldexp.
Cell apply_float_function(FloatFunction function, Form form, std::initializer_list<Source> operands);

template <class T, class Result = LaneOf<T>, class... Operands>
Value<ShapedAs<T, Result>> call_float(FloatFunction function, Location where, const Operands&... operands) {
  return Internals::adopt<ShapedAs<T, Result>>(
      apply_float_function(function, kFormOf<T>, {source(operands, where)...}));
}

template <class T>
using TruthOf = Value<ShapedAs<T, bool>>;
template <class T>
using ExponentOf = Value<ShapedAs<T, std::int32_t>>;

}  // namespace detail

/// Whether `x` is NaN. This and the next four read the bits, so fast math keeps them, and they take integers too.
template <class T>
detail::TruthOf<T> isnan(const Value<T>& x, Location where = Location::here()) {
  return detail::call_float<T, bool>(detail::FloatFunction::IsNan, where, x);
}
/// Whether `x` is an infinity.
template <class T>
detail::TruthOf<T> isinf(const Value<T>& x, Location where = Location::here()) {
  return detail::call_float<T, bool>(detail::FloatFunction::IsInf, where, x);
}
/// Whether `x` is neither NaN nor an infinity.
template <class T>
detail::TruthOf<T> isfinite(const Value<T>& x, Location where = Location::here()) {
  return detail::call_float<T, bool>(detail::FloatFunction::IsFinite, where, x);
}
/// Whether `x` is finite, and neither zero nor subnormal.
template <class T>
detail::TruthOf<T> isnormal(const Value<T>& x, Location where = Location::here()) {
  return detail::call_float<T, bool>(detail::FloatFunction::IsNormal, where, x);
}
/// Whether the sign is set, as it is in -0.
template <class T>
detail::TruthOf<T> signbit(const Value<T>& x, Location where = Location::here()) {
  return detail::call_float<T, bool>(detail::FloatFunction::SignBit, where, x);
}

/// The same as `abs`.
template <class T>
Value<detail::RealOf<T>> fabs(const Value<T>& x, Location where = Location::here()) {
  return abs(x, where);
}
/// The same as `round`: to the nearest, ties to even.
template <class T>
Value<T> rint(const Value<T>& x, Location where = Location::here()) {
  return round(x, where);
}
/// The same as `round`.
template <class T>
Value<T> nearbyint(const Value<T>& x, Location where = Location::here()) {
  return round(x, where);
}

/// `x` times 2 to the power `exponent`, which is an i32. It rounds once.
template <class T, detail::StandsFor<detail::ShapedAs<T, std::int32_t>> N>
Value<T> ldexp(const Value<T>& x, const N& exponent, Location where = Location::here()) {
  return detail::call_float<T>(detail::FloatFunction::Ldexp, where, x, exponent);
}
/// The same as `ldexp`.
template <class T, detail::StandsFor<detail::ShapedAs<T, std::int32_t>> N>
Value<T> scalbn(const Value<T>& x, const N& exponent, Location where = Location::here()) {
  return ldexp(x, exponent, where);
}
/// The fraction, from 1/2 up to 1 in magnitude, that `*exponent` scales to `x`. Zeros, infinities and NaN stay, with 0.
template <class T>
Value<T> frexp(const Value<T>& x, detail::ExponentOf<T>* exponent, Location where = Location::here()) {
  *exponent = detail::call_float<T, std::int32_t>(detail::FloatFunction::FrexpExponent, where, x);
  return detail::call_float<T>(detail::FloatFunction::FrexpFraction, where, x);
}
/// The part of `x` after the point, while `*whole` gets the part before it. Both have the sign of `x`.
template <class T>
Value<T> modf(const Value<T>& x, Value<T>* whole, Location where = Location::here()) {
  Value<T> fraction = detail::call_float<T>(detail::FloatFunction::ModfFraction, where, x);
  *whole = trunc(x, where);
  return fraction;
}
/// The exponent of `x`: the least i32 for zero and NaN, and the largest for an infinity.
template <class T>
detail::ExponentOf<T> ilogb(const Value<T>& x, Location where = Location::here()) {
  return detail::call_float<T, std::int32_t>(detail::FloatFunction::Ilogb, where, x);
}
/// The exponent of `x` as a float, which for zero is minus infinity.
template <class T>
Value<T> logb(const Value<T>& x, Location where = Location::here()) {
  return detail::call_float<T>(detail::FloatFunction::Logb, where, x);
}

/// The neighbour of `from` on the way to `to`.
template <class A, class B>
detail::Joined<A, B> nextafter(const A& from, const B& to, Location where = Location::here()) {
  return detail::call_float<detail::Join<A, B>>(detail::FloatFunction::NextAfter, where, from, to);
}
/// `a - b`, or 0 if `a` is not the larger.
template <class A, class B>
detail::Joined<A, B> fdim(const A& a, const B& b, Location where = Location::here()) {
  return detail::call_float<detail::Join<A, B>>(detail::FloatFunction::Fdim, where, a, b);
}
/// `a + t * (b - a)`, which is exact where `t` is 0 or 1, and for finite ends does not overflow in between.
template <class A, class B, class C>
detail::Joined<A, B, C> lerp(const A& a, const B& b, const C& t, Location where = Location::here()) {
  return detail::call_float<detail::Join<A, B, C>>(detail::FloatFunction::Lerp, where, a, b, t);
}

}  // namespace cubelet
