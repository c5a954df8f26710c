// Functions on integers. They work on each lane, in the operand's own width.
#pragma once

#include <cubelet/lang/convert.hpp>

namespace cubelet {
namespace detail {

/// Div or Rem, with the quotient rounded down.
Cell divide_down(Op op, Form form, const Source& a, const Source& b);

}  // namespace detail

/// The number of bits that are set.
template <class T>
Value<T> popcount(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::Popcount, where, x);
}
/// The zeros above the highest bit that is set: all of them, for 0.
template <class T>
Value<T> leading_zeros(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::LeadingZeros, where, x);
}
/// The zeros below the lowest bit that is set: all of them, for 0.
template <class T>
Value<T> trailing_zeros(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::TrailingZeros, where, x);
}
/// The bits in the opposite order.
template <class T>
Value<T> reverse_bits(const Value<T>& x, Location where = Location::here()) {
  return detail::call(detail::Op::ReverseBits, where, x);
}

/// The upper half of the full product.
template <class A, class B>
detail::Joined<A, B> mul_hi(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::MulHi, where, a, b);
}
/// `a + b`, stopping at the type's limits.
template <class A, class B>
detail::Joined<A, B> saturating_add(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::AddSat, where, a, b);
}
/// `a - b`, stopping at the type's limits.
template <class A, class B>
detail::Joined<A, B> saturating_sub(const A& a, const B& b, Location where = Location::here()) {
  return detail::call(detail::Op::SubSat, where, a, b);
}

/// `a / b` rounded down, and 0 if `b` is.
template <class A, class B, class T = detail::Join<A, B>>
Value<T> floor_div(const A& a, const B& b, Location where = Location::here()) {
  return detail::Internals::adopt<T>(
      detail::divide_down(detail::Op::Div, detail::kFormOf<T>, detail::source(a, where), detail::source(b, where)));
}
/// What `floor_div` leaves, which has the sign of `b`, and 0 if `b` is.
template <class A, class B, class T = detail::Join<A, B>>
Value<T> floor_mod(const A& a, const B& b, Location where = Location::here()) {
  return detail::Internals::adopt<T>(
      detail::divide_down(detail::Op::Rem, detail::kFormOf<T>, detail::source(a, where), detail::source(b, where)));
}

}  // namespace cubelet
